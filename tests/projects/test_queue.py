"""The stored queue for what is typed during a turn."""

import pytest

from tests.support import tools
from tests.support.api import answered
from tests.support.model import Step
from tests.support.world import eventually, write_files


def enqueue(server, message, provider="claude", **fields):
    return server.post("/api/chats/c/queue", message=message, provider=provider, **fields)[
        "queueId"
    ]


def waiting(server):
    return [entry["message"] for entry in server.get("/api/chats/c")["queue"]]


def settled(server, count):
    def ended():
        chat = server.get("/api/chats/c")
        return len(chat["turns"]) >= count and not chat["busy"] and chat["turns"]

    return [(turn["message"], turn["status"]) for turn in eventually(ended, 30)]


def test_entries_go_in_order_each_as_its_own_turn(live, model):
    held = model.on("one", Step("re: one", hold=1))
    with live.sending("one") as stream:
        keys = [enqueue(live, text, "codex", requestId=text) for text in ("typo", "drop", "three")]
        assert enqueue(live, "three", requestId="three") == keys[2]
        assert (
            live.http.patch(f"/api/chats/c/queue/{keys[0]}", json={"message": " "}).status_code
            == 400
        )
        live.http.patch(f"/api/chats/c/queue/{keys[0]}", json={"message": "two"})
        live.http.delete(f"/api/chats/c/queue/{keys[1]}")
        assert waiting(live) == ["two", "three"]
        held.release.set()
        assert stream.finish().text == "re: one"
    settled(live, 3)
    assert model.last.dialogue == answered("one", "two", "three")
    assert enqueue(live, "three", requestId="three") is None
    assert (waiting(live), len(live.turns())) == ([], 3)


def test_a_follow_up_typed_during_a_command_waits_through_a_restart(
    world, live, model, project, provider
):
    """Field case 12."""
    model.on("work", tools.run(provider, "sleep 300"))
    with live.sending("work", provider, project=str(project), access="full") as stream:
        stream.until("action.updated")
        enqueue(live, "FOLLOW-UP", provider)
        live.kill()
    again = world.serve("--live")
    assert (waiting(again), len(model.received)) == (["FOLLOW-UP"], 1)
    again.post("/api/chats/c/queue/resume")
    again.post("/api/chats/c/queue/resume")
    assert settled(again, 2) == [("work", "interrupted"), ("FOLLOW-UP", "completed")]
    assert (model.last.raw.count('"FOLLOW-UP"'), len(model.received)) == (1, 2)


@pytest.mark.parametrize("ending", ["interrupted", "failed"])
def test_it_pauses_after_a_stop_or_a_failure(live, model, ending):
    model.on("one", Step("a b", hold=1))
    with live.sending("one") as stream:
        stream.until("text.delta")
        enqueue(live, "two")
        live.interrupt() if ending == "interrupted" else live.engines("claude")[0].kill()
        stream.finish()
    enqueue(live, "three")
    assert (settled(live, 1), waiting(live)) == ([("one", ending)], ["two", "three"])


def test_stop_and_send_goes_ahead_of_the_rest(live, model):
    model.on("one", Step("a b", hold=1))
    with live.sending("one") as stream:
        stream.until("text.delta")
        enqueue(live, "later")
        enqueue(live, "now", now=True)
    assert settled(live, 3) == [
        ("one", "interrupted"),
        ("now", "completed"),
        ("later", "completed"),
    ]


def test_an_idle_chat_does_not_make_it_wait(demo):
    assert enqueue(demo, "one") is None
    assert settled(demo, 1) == [("one", "completed")]


def test_an_entry_waits_while_it_is_edited(live, model):
    held = model.on("one", Step("re: one", hold=1))
    with live.sending("one") as stream:
        paths = [f"/api/chats/c/queue/{enqueue(live, text)}" for text in ("typo", "three")]
        for path in paths:
            live.http.patch(path, json={"held": True})
        held.release.set()
        stream.finish()
    assert (settled(live, 1), waiting(live)) == ([("one", "completed")], ["typo", "three"])
    live.http.patch(paths[0], json={"message": "two"})
    assert (len(settled(live, 2)), waiting(live)) == (2, ["three"])
    live.post("/api/chats/c/queue/resume")  # Its editor has gone.
    settled(live, 3)
    assert model.last.dialogue == answered("one", "two", "three")
    assert live.http.patch(paths[1], json={"held": True}).status_code == 404


def test_a_file_whose_name_is_edited_away_is_not_sent(live, model, project):
    names = ["a.txt", "b.txt", "never named.txt"]
    write_files(project, dict.fromkeys(names, "text"))
    held = model.on("one", Step("a b", hold=1))
    with live.sending("one", project=str(project)):
        key = enqueue(live, "see @a.txt and @b.txt", files=names)
        live.http.patch(f"/api/chats/c/queue/{key}", json={"message": "@a.txt.bak @b.txtを"})
        assert live.get("/api/chats/c")["queue"][0]["files"] == names[1:]
        held.release.set()
    settled(live, 2)
    assert [file["name"] for file in live.turns()[1]["attachments"]] == names[1:]
