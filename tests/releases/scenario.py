"""Uses Claudex until its store holds every kind of record, and ends in a crash."""

import sqlite3
import subprocess
from contextlib import closing

from tests.attachments.test_attachments import pdf
from tests.review import answers
from tests.review.checkouts import Checkout
from tests.support import builds, tools
from tests.support.model import Step
from tests.support.outside import picture
from tests.support.world import eventually
from tests.transfer import terminal

_PNG = picture((2, 2), "teal")
_ALLOWANCE = {
    "x-codex-primary-used-percent": 40,
    "x-codex-primary-window-minutes": 300,
    "x-codex-primary-reset-at": 4102444800,
}


def make_project(world):
    (world.root / "project/.claude").mkdir(parents=True)
    (world.root / "project/.claude/settings.json").write_text('{"env": {"FRUIT": "quince"}}')
    return str(world.root / "project")


def play(world):
    server = world.serve("--live")
    chats = (summarised, plain, in_a_project, in_a_worktree, in_the_terminal, reviewed)
    for scene in (*chats, a_build, a_crash):
        scene(world, server, world.model)


def store(world):
    return closing(sqlite3.connect(world.data / "live/history.sqlite3", isolation_level=None))


def summarised(world, server, model):
    with store(world) as db:  # A small window keeps the sample small.
        db.execute("INSERT INTO facts VALUES ('window codex ', '4000')")
    model.on("long", Step(["word " * 1700]))
    server.say("long", "claude", "long")
    server.say("short", "codex", "long")
    with server.stream("/api/chats/long/compact", {"provider": "codex"}) as stream:
        stream.finish()
    server.http.patch("/api/chats/long", json={"archived": True, "title": "长い chat"})


def plain(world, server, model):
    files = {"a.png": _PNG, "b.txt": "日本語".encode(), "c.pdf": pdf("Hello")}
    attached = [server.upload(name, data).json()["attachmentId"] for name, data in files.items()]
    model.on("quince", Step("A fruit.", thinking="Let me see."))
    first = server.say("quince", attachments=attached, effort="low", requestId="r1")
    model.on("two", Step("Second.", headers=_ALLOWANCE))
    server.say("two", "codex")
    server.say("two, edited", "codex", parentId=first.turn_id)
    model.on("spent", tools.spent("codex"))
    server.say("spent", "codex", failover=True)
    server.post("/api/chats/c/head", turnId=first.turn_id)
    server.say("both", compare=True)


def in_a_project(world, server, model):
    path = make_project(world)
    found = server.get("/api/project", path=path)
    server.post("/api/project/trust", path=path, fingerprint=found["fingerprint"], trusted=True)
    work = [
        tools.write("claude", f"{path}/a.txt", "hello"),
        tools.question("claude", "Which?", "This", "That"),
        *tools.todos("claude", "Bake", "Sell"),
    ]
    model.on("", *work, Step("Done."))
    with server.sending("work", "claude", "work", project=path) as stream:
        server.answer(stream.approval(), "allowForChat", "work")
        question = stream.approval()
        server.answer(question, "allow", "work", answers={question["questions"][0]["id"]: ["This"]})
        stream.finish()
    server.post(f"/api/chats/work/turns/{stream.turn_id}/undo")
    model.on("", tools.run("claude", "touch b.txt"), Step("Steered."))
    with server.sending("more", "claude", "work") as stream:
        approval = stream.approval()
        steer = {"message": "Be brief", "provider": "claude", "steer": True, "requestId": "s1"}
        server.post("/api/chats/work/queue", **steer)
        server.answer(approval, "allowForProject", "work", prefix=approval["prefixes"][0])
        stream.finish()
    server.post("/api/chats/work/handback", provider="codex")


def in_a_worktree(world, server, model):
    shop = Checkout.make(world, "orchard")
    server.post("/api/project/recipe", path=str(shop.path), recipe={"setup": "echo ready"})
    shop.task(server, "worktree")


def in_the_terminal(world, server, model):
    with closing(terminal.CodexClient(world)) as codex:
        thread = codex.call("thread/start")["thread"]["id"]
        codex.say(thread, "from the terminal")
    terminal.import_session(server, provider="codex", sessionId=thread)


def reviewed(world, server, model):
    shop = Checkout.make(world)
    server.say("a task", "claude", "reviewed", project=str(shop.path))
    shop.write({"b.txt": "changed\n"})
    model.on(answers.REVIEW, answers.opinion("codex", "One bug.", answers.finding("Wrong.")))
    with server.stream("/api/chats/reviewed/review", {"provider": "codex", "rounds": 1}) as stream:
        stream.finish()


def a_build(world, server, model):
    build = builds.Build(world, server, provider="codex", template="static")
    model.on("bakery", builds.decision("codex", "Menu"))
    work = builds.commit("codex", "menu.txt", "Add the menu"), builds.add_slots("codex", "Loaves")
    model.on("Menu", *work, Step("It is there."))
    build.post("requests", message="A bakery", speaker="Host", spoken=True)
    build.until(lambda now: builds.statuses(now) == ["done"])
    build.pictured()
    assert build.upload(_PNG).status_code == 200
    build.until(lambda now: "Update the pictures" in builds.subjects(now))
    build.pictured()
    subprocess.run(["git", "init", "-q", "--bare", world.root / "pages.git"], check=True)
    build.post("publish", to="git", remote=str(world.root / "pages.git"))
    build.post("stop")
    build.post("items", title="Opening hours")


def a_crash(world, server, model):
    server.say("one", "claude", "crashed")
    model.on("two", Step("cut short by a crash", hold=2))
    with server.sending("two", "claude", "crashed") as stream, store(world) as db:
        stream.until("text.delta")
        server.post("/api/chats/crashed/queue", message="three", provider="codex")
        eventually(
            lambda: db.execute("SELECT 1 FROM journal WHERE instr(events, 'cut')").fetchall()
        )
        server.kill()
