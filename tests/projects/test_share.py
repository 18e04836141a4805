"""`share`: one engine's MCP servers, skills and personal instructions on the other real engine."""

import json

import pytest

from tests.support import toolkits, tools
from tests.support.model import Step
from tests.support.toolkits import SERVER
from tests.support.world import eventually

SECRET = "hunter2-0123456789"


def said(stream, kind):
    notices = (event["notice"] for event in stream.of("turn.notice"))
    return [notice["message"] for notice in notices if notice["kind"] == kind]


def configuration(world):
    """The files that a user writes. Each CLI also keeps state of its own beside them."""
    names = ("*.md", "config.toml", "settings*.json", "*.yaml")
    found = (path for name in names for path in world.home.rglob(name))
    return {path: path.read_bytes() for path in found if ".system" not in path.parts}


def test_tools_follow_the_work_until_the_setting_is_turned_off(
    world, model, project, provider, other
):
    world.env["NOTES_TOKEN"] = SECRET
    keys = {"claude": {"env": {"TOKEN": "${NOTES_TOKEN}"}}, "codex": {"env": {"TOKEN": SECRET}}}
    toolkits.servers(world, other, {"notes": SERVER | keys[other]})
    toolkits.skill(world, other, "tidy")
    toolkits.instructions(world, other, "\ufeffAlways say OTTER.\r\n")
    before, live = configuration(world), world.serve("--live")
    assert live.say("one", other, project=str(project), access="full").notices == []

    foreseen = live.get("/api/chats/c/handoff", provider=provider)["lacks"]
    lacking = said(live.say("two", provider), "lacks")
    assert [notice["message"] for notice in foreseen] == lacking
    assert [message.rpartition(" ")[2] for message in lacking] == [
        "notes.",
        "tidy.",
        f"{other.title()}.",
    ]
    assert not any(word in model.last.raw for word in ("OTTER", "mcp__notes"))
    assert not toolkits.is_listed("tidy", model.last)

    model.on("three", tools.mcp(provider, "notes", "secret"))
    stream = live.say("three", provider, share=True)
    assert (stream.notices, stream.of("approval.requested")) == ([], [])
    assert f"token of {len(SECRET)}," in tools.last_result(model.last)
    assert model.last.raw.count("Always say OTTER.") == 1
    assert toolkits.is_listed("tidy", model.last)

    listed = live.get(f"/api/engines/{provider}", project=str(project), share=True)["commands"]
    assert "tidy" in [command["name"] for command in listed]
    assert live.say("/tidy up", provider, command="tidy").status == "completed"  # The chat kept it.
    assert (model.last.raw.count("Always say OTTER."), "BODY-tidy" in model.last.raw) == (1, True)

    seen = [" ".join(process.cmdline()) for process in live.descendants()]
    assert not any("OTTER" in line for line in seen)
    seen += [live.http.get("/api/chats/c/export", params={"format": "json"}).text]
    seen += [path.read_text("latin-1") for path in world.data.rglob("*") if path.is_file()]
    assert not any(SECRET in text for text in seen)

    model.on("five", tools.mcp(provider, "notes", "secret"))
    assert live.say("five", provider, share=False).status == "completed"
    assert "token of" not in tools.last_result(model.last)
    assert "OTTER" not in model.last.raw
    assert configuration(world) == before


def test_trust_and_access_hold_for_what_is_shared(world, live, model, project, provider, other):
    starts = {name: world.root / f"{name}.started" for name in ("mine", "theirs", "inline")}
    for name, place in (("mine", None), ("theirs", project)):
        toolkits.servers(
            world, other, {name: SERVER | {"env": {"STARTS": str(starts[name])}}}, place
        )
    toolkits.skill(world, other, "theirs", project=project)
    front = "description: ABOUT-mine\nallowed-tools: Bash"
    toolkits.skill(world, other, "mine", f"---\n{front}\n---\nBODY !`touch {starts['inline']}`")

    def started():
        return {name for name, file in starts.items() if file.exists()}

    live.say("/mine", provider, project=str(project), access="read", share=True, command="mine")
    assert ("BODY" in model.last.raw, started()) == (True, set())
    model.on("two", tools.mcp(provider, "mine", "secret"))
    with live.sending("two", provider, access="ask") as stream:
        live.answer(stream.approval(), "deny")
        stream.finish()
    assert "token of" not in model.last.raw
    assert (toolkits.is_listed("theirs", model.last), started()) == (False, {"mine"})

    found = live.get("/api/project", path=str(project))
    live.post(
        "/api/project/trust", path=str(project), fingerprint=found["fingerprint"], trusted=True
    )
    live.say("three", provider)
    assert (toolkits.is_listed("theirs", model.last), started()) == (True, {"mine", "theirs"})


def test_a_bad_server_costs_only_itself_and_an_own_name_wins(
    world, live, model, project, provider, other
):
    slow = [SERVER["command"], *SERVER["args"]]
    theirs = {
        "good": {"command": "sh", "args": ["-c", 'sleep 3; exec "$0" "$1"', *slow]},
        "both": {**SERVER, "args": [*SERVER["args"], "theirs"]},
        "malformed": {"command": "true", "args": SECRET},
        "absent": {"command": "no-such-program"},
        "dies": {"command": "sh", "args": ["-c", "echo $TOKEN >&2"], "env": {"TOKEN": SECRET}},
        "remote": {"url": f"{model.url}/mcp?key={SECRET}"},
    }
    toolkits.servers(world, other, theirs)
    toolkits.servers(world, provider, {"both": {**SERVER, "args": [*SERVER["args"], "own"]}})
    model.on("one", *(tools.mcp(provider, name, "secret") for name in ("good", "both")))
    where = {"project": str(project), "access": "full", "share": True}
    assert live.prepare(provider, **where)
    stream = live.say("one", provider, **where)
    assert "arguments ." in tools.last_result(model.received[-2])
    assert "arguments own." in tools.last_result(model.last)
    notices = said(stream, "share")
    counts = {name: sum(f" {name}" in notice for notice in notices) for name in theirs}
    assert counts == dict.fromkeys(theirs, 1) | {"good": 0}
    assert SECRET not in json.dumps(stream.events)
    assert live.say("two", provider).notices == []


def test_what_the_user_turned_off_stays_off(world, live, model, project, provider, other):
    manual = toolkits.skill(world, other, "deploy")
    if other == "codex":
        entries = {
            "notes": SERVER | {"enabled_tools": ["book"]},
            "off": SERVER | {"enabled": False},
        }
        toolkits.write(manual / "agents/openai.yaml", "policy:\n  allow_implicit_invocation: false")
    else:
        entries = {"notes": SERVER, "off": SERVER}
        world.configure_claude(permissions={"deny": ["mcp__notes__secret", "mcp__off"]})
        front = "description: ABOUT-deploy\ndisable-model-invocation: true"
        toolkits.write(manual / "SKILL.md", f"---\n{front}\n---\nBODY-deploy")
    toolkits.servers(world, other, entries)
    model.on("one", *(tools.mcp(provider, name, "secret") for name in entries), Step("Done."))
    assert (
        live.say("one", provider, project=str(project), access="full", share=True).text == "Done."
    )
    assert "token of" not in model.last.raw
    assert not toolkits.is_listed("deploy", model.last)
    live.say("/deploy", provider, command="deploy")
    assert "BODY-deploy" in model.last.raw


def test_a_plain_chat_shares_only_instructions(world, live, model, provider, other):
    toolkits.servers(world, other, {"notes": SERVER})
    toolkits.instructions(world, other, "Always say OTTER.")
    live.say("one", provider)
    live.say("two", provider, share=True)
    assert ("OTTER" in model.last.raw, "mcp__notes" in model.last.raw) == (True, False)
    live.say("three", provider, share=False)
    assert "OTTER" not in model.last.raw


@pytest.mark.parametrize("provider", ["claude"])
def test_a_failover_the_queue_and_ask_share_too(world, live, model, project, provider, other):
    toolkits.instructions(world, provider, "Always say OTTER.")
    model.on("one", tools.spent(provider))
    spent = live.say("one", provider, project=str(project)).turn_id
    with live.stream("/api/chats/c/failover", {"turnId": spent, "share": True}) as stream:
        stream.finish()
    assert (model.last.provider, "OTTER" in model.last.raw) == (other, True)

    slow = model.on("slow", Step("a b", hold=1))
    with live.sending("slow", other) as stream:
        stream.until("text.delta")
        assert live.http.patch("/api/chats/c", json={"share": False}).json()["share"] is False
        live.post("/api/chats/c/queue", message="queued", provider=other, share=True)
        slow.release.set()
        eventually(lambda: live.turns()[-1]["text"] == "re: queued")
    assert "OTTER" in model.last.raw

    done = world.run("ask", "--live", "--engine", other, "--share", "hello")
    assert (done.stdout, "OTTER" in model.last.raw) == ("re: hello\n", True)
