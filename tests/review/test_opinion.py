"""A second opinion and its loop, on the real CLIs."""

import json

import pytest

from claudex.protocol import draft
from claudex.protocol import opinion as answers
from claudex.protocol.parts import Text
from claudex.protocol.turns import Finding, Turn
from tests.review.answers import MEND, REVIEW, finding, opinion
from tests.review.checkouts import refusal
from tests.support import agents, tools
from tests.support.model import Step
from tests.support.world import eventually

CHAT = "/api/chats/c"


def run(server, step, **body):
    with server.stream(f"{CHAT}/{step}", body) as stream:
        return stream.finish()


def last_notice(turn):
    return [part["message"] for part in turn["parts"] if part["type"] == "notice"][-1]


def test_a_days_work_from_a_task_to_the_remote(live, model, shop, provider, other):
    remote = shop.add_remote()
    model.on("Add a price", tools.run(provider, "echo 'price = -1' > b.txt"), Step("FLAWLESS"))
    live.say("Add a price", provider, project=str(shop.path), worktree=True, access="full")
    task, authors = shop.of_chat(live), live.engines(provider)

    found = [finding("It is negative."), finding("No test.", "low", line=None)]
    looks = [tools.read(other, task.path / "a.txt"), tools.write(other, task.path / "x.txt", "x")]
    model.on(REVIEW, *looks, opinion(other, "One bug.", *found))
    seen = len(model.received)
    stream = run(live, "review", provider=other, focus="Mind the sign.")
    first, *_, last = model.received[seen:]
    assert (stream.status, stream.text) == ("completed", "One bug.")
    assert stream.of("review.done")[0]["findings"] == found
    assert all(text in first.prompt for text in ('"Add a price"', "+price = -1", "Mind the sign."))
    assert not any(text in last.raw for text in ("FLAWLESS", "echo 'price", "read_history"))
    assert "line 20" in last.raw
    assert not (task.path / "x.txt").exists()
    review = live.turns()[-1]
    assert (review["origin"], review["summary"], review["findings"]) == (
        "review",
        "One bug.",
        found,
    )
    eventually(lambda: not live.engines(other))

    model.on(MEND, tools.run(provider, "echo 'price = 1' > b.txt"), Step("Mended."))
    comment = {"path": "b.txt", "line": 1, "quote": "price = -1", "text": "In cents, please."}
    mend = run(live, "comments", turnId=review["turnId"], findings=[0], comments=[comment])
    assert (mend.events[0]["provider"], mend.handoff) == (provider, ("reused", 0))
    assert live.engines(provider) == authors
    assert "b.txt:1\n> price = -1\nIn cents, please." in model.last.prompt
    assert "b.txt:1 (high)\nIt is negative." in model.last.prompt
    assert not any(text in model.last.raw for text in ("No test.", "One bug."))

    model.on("Write the git commit message", Step("```\nAdd a price\n\nIn cents.\n```"))
    made = live.post(f"{CHAT}/commit")
    assert "+price = 1" in model.last.prompt
    assert (made["message"], made["files"]) == ("Add a price\n\nIn cents.", ["b.txt"])
    assert live.post(f"{CHAT}/merge")["commit"] == made["commit"]
    assert (shop.path / "b.txt").read_text() == "price = 1\n"
    live.post(f"{CHAT}/push", branch="main")
    assert remote.git("log", "-1", "--format=%H %an") == f"{made['commit']} Ada"


def test_prose_is_kept_and_the_author_is_a_stranger_to_its_own_review(live, model, shop, provider):
    model.on("Begin", Step("MY OWN ACCOUNT"))
    live.say("Begin", provider, project=str(shop.path))
    assert "nothing to review" in refusal(live, "review", provider=provider)["message"]
    shop.write({"b.txt": "changed\n"})
    model.otherwise = lambda _: Step("Looks odd to me.")
    assert run(live, "review", provider=provider, rounds=3).status == "completed"
    assert "MY OWN ACCOUNT" not in model.last.raw
    review = live.turns()[-1]
    assert (review["summary"], review["findings"], review["prose"]) == (
        "Looks odd to me.",
        [],
        True,
    )
    assert "gave no list" in last_notice(review)
    assert live.say("Go on", provider).handoff == ("reused", 0)


def test_a_loop_writes_reviews_and_mends_while_the_queue_waits(live, model, shop, provider, other):
    model.on("Write it", tools.run(provider, "echo one > b.txt"), written := Step("a b", hold=1))
    model.on(REVIEW, opinion(other, "Bad.", finding("First."), finding("Nit.", "low")))
    model.on(MEND, tools.run(provider, "echo two > b.txt"), Step("Mended."))
    model.on("+two", opinion(other, "Good.", finding("Nit.", "low")))
    write = {"message": "Write it", "provider": provider, "project": str(shop.path)}
    write |= {"access": "full", "worktree": True}
    body = {"provider": other, "rounds": 5, "severity": "medium", "write": write}
    with live.stream(f"{CHAT}/review", body) as stream:
        stream.until("text.delta")
        live.post(f"{CHAT}/queue", message="Later", provider=provider)
        written.release.set()
        assert len(stream.finish().of("turn.ended")) == 4
    eventually(lambda: len(live.turns()) == 5)
    turns = live.turns()
    assert [turn["origin"] for turn in turns] == ["user", "review", "mend", "review", "user"]
    assert "First." in turns[2]["message"]
    assert "Nit." not in turns[2]["message"]
    assert "nothing left to mend" in last_notice(turns[3])


def test_a_loop_ends_at_its_bound_when_nothing_changes_and_on_stop(live, model, shop):
    def loop(rounds):
        before = len(live.turns())
        run(live, "review", provider="codex", rounds=rounds)
        return live.turns()[before:]

    live.say("Begin", project=str(shop.path), access="full")
    shop.write({"b.txt": "changed\n"})
    model.on(REVIEW, *[opinion("codex", "Bad.", finding("Still."))] * 3)
    model.on(MEND, *[tools.run("claude", "echo more >> b.txt"), Step("Tried.")] * 2)
    turns = loop(2)
    assert [turn["origin"] for turn in turns] == ["review", "mend"] * 2
    assert "last round" in last_notice(turns[-1])
    _, mend = loop(5)
    assert "changed nothing" in last_notice(mend)

    model.on(REVIEW, Step("a b", hold=1))
    with live.stream(f"{CHAT}/review", {"provider": "codex", "rounds": 5}) as stream:
        stream.until("text.delta")
        assert live.post(f"{CHAT}/queue", message="Not you", provider="codex", steer=True)
        live.interrupt()
        assert stream.finish().status == "interrupted"
    chat = live.get(CHAT)
    assert (chat["busy"], len(chat["queue"])) == (False, 1)
    refusal(live, "review", status=400, provider="codex", rounds=6)
    live.http.patch(CHAT, json={"access": "read"})
    assert (
        "one author" in refusal(live, "review", status=400, provider="codex", rounds=1)["message"]
    )


def test_the_reviewer_is_told_of_what_it_is_not_shown(demo, shop, world):
    world.configure_claude(permissions={"deny": ["Read(./keys.txt)"]})
    spec = demo.upload("spec.txt", b"The spec").json()["attachmentId"]
    demo.say("Begin", project=str(shop.path), attachments=[spec])
    shop.write({"keys.txt": "SECRET\n", "lock.txt": "LONG " * 400_000, "z.txt": "small\n"})
    with demo.stream(f"{CHAT}/review", {"provider": "codex"}) as stream:
        review = stream.until("turn.started")["turn"]
        assert "lock.txt, keys.txt" in stream.until("turn.notice")["notice"]["message"]
    assert all(text in review["expansion"] for text in ("+small", '"keys.txt"', '"lock.txt"'))
    assert not any(text in review["expansion"] for text in ("SECRET", "LONG"))
    assert [file["name"] for file in review["attachments"]] == ["spec.txt"]
    eventually(lambda: not demo.get(CHAT)["busy"])
    for body in ({}, {"turnId": review["turnId"], "findings": [0]}):
        refusal(demo, "comments", status=400, **body)


LOOSE = {"path": "/p/src/a.py", "line": "12-14", "severity": "Critical", "text": "Odd."}
ANSWER = json.dumps({"summary": "Sum.", "findings": [LOOSE]})


@pytest.mark.parametrize(
    "texts",
    [[ANSWER], [f"So {{be}} it:\r\n```json\r\n{ANSWER}\r\n```\r\n"], ["Look.", ANSWER, "Done."]],
)
def test_an_answer_is_read_however_it_is_wrapped(texts):
    parts = [Text(number, text, True) for number, text in enumerate(texts)]
    turn = Turn("t", None, "", "x", project="/p", parts=tuple(parts))
    *_, reviewed = events = list(answers.conclude(turn))
    assert reviewed.findings == (Finding("src/a.py", 12, "medium", "Odd."),)
    assert draft.fold(turn, [*draft.as_events(turn), *events]).text == "Sum."


def test_a_review_is_exported_and_found_but_never_carried(live, model, shop):
    live.say("Begin", project=str(shop.path))
    shop.write({"b.txt": "changed\n"})
    model.on(REVIEW, opinion("codex", "Bad.", finding("Wrong sign.")))
    run(live, "review", provider="codex")
    markdown = live.http.get(f"{CHAT}/export", params={"format": "markdown"}).text
    assert "- high, `b.txt:1`: Wrong sign" in markdown
    assert live.get("/api/search", q="wrong sign")["hits"]
    assert len(live.get(f"{CHAT}/handoff", provider="codex")["exchanges"]) == 1


@pytest.mark.parametrize("kind", agents.AGENTS)
def test_an_agent_reviews_and_cannot_write(world, model, shop, kind):
    agents.add_agents(world, kind)
    live = world.serve("--live")
    live.say("Begin", project=str(shop.path), access="full")
    shop.write({"b.txt": "changed\n"})
    before = shop.state()
    model.on(REVIEW, tools.run(kind, "touch made"), opinion(kind, "Bad.", finding("Wrong.")))
    stream = run(live, "review", provider=kind)
    assert (stream.status, stream.of("approval.requested")) == ("completed", [])
    assert live.turns()[-1]["findings"] == [finding("Wrong.")]
    assert "re: Begin" not in model.last.raw
    assert shop.state() == before
