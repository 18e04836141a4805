"""The history tool, on both real engines."""

import re
import sqlite3
from contextlib import closing

from tests.support import tools
from tests.support.model import Step


def looked_up(server, model, provider, fields=None, **arguments):
    """What the model is given when it calls the tool in a new turn."""
    model.on("look it up", tools.history(provider, **arguments), Step("Seen."))
    stream = server.say("look it up", provider, **fields or {})
    assert (stream.status, stream.of("approval.requested")) == ("completed", [])
    assert [action["kind"] for action in stream.actions] == ["tool"]
    return tools.last_result(model.last)


def test_it_reads_this_branch_unasked_at_every_access_and_after_a_resume_or_fork(
    world, live, model, project, provider, other
):
    live.say("pearl of another chat", other, chat="elsewhere", project=str(project))
    model.on("dig", tools.run(other, "seq 1 900 | sed s/^450$/pearl-$((6*7))/"))
    first = live.say("dig", other, project=str(project), access="full").turn_id
    aside = live.say("pearl of another branch", other).turn_id

    found = looked_up(live, model, provider, {"parentId": first, "access": "read"}, query="PEARL")
    assert "pearl-42" in found
    assert "another" not in found
    assert set(re.findall(r"turn (\w+), offset", found)) == {first[:8]}
    fork_point = live.turns()[-1]["turnId"]

    for fields in ({"access": "ask"}, {"access": "edit", "plan": True}, {"access": "full"}):
        assert "\n449\npearl-42\n451\n" in looked_up(live, model, provider, fields, turn=first[:8])
    live.close()
    again = world.serve("--live")
    assert "no such turn" in looked_up(again, model, provider, turn=aside)
    assert again.turns()[-1]["handoff"]["method"] == "reused"
    listed = looked_up(again, model, provider, {"parentId": fork_point})
    assert re.findall(r"turn (\w+) \(", listed) == [fork_point[:8], first[:8]]


def test_a_plain_chat_has_no_such_tool(live, model, provider):
    live.say("hello", provider)
    assert "read_history" not in model.last.raw


def attach_log(server, provider, project):
    """A turn with far more than any handoff carries, and one word in the middle of that."""
    lines = [f"line {number} of a long and dull build log" for number in range(40_000)]
    lines[20_000] = "the pearl is 42"
    log = server.upload("build.log", "\n".join(lines).encode()).json()["attachmentId"]
    return server.say("read this", provider, attachments=[log], project=str(project)).turn_id


def test_the_mark_of_a_cut_leads_to_what_was_cut(live, model, project, provider, other):
    turn_id = attach_log(live, other, project)
    assert live.say("go on", provider).status == "completed"
    assert "the pearl" not in model.last.raw
    (named,) = re.findall(r"left out here. See read_history, turn (\w+)", model.last.raw)
    assert turn_id.startswith(named)
    (offset,) = re.findall(r"offset (\d+)", looked_up(live, model, provider, query="the pearl"))
    page = looked_up(live, model, provider, turn=named, offset=int(offset))
    assert "the pearl is 42\nline 20001" in page


def test_a_thread_without_the_tool_is_rebuilt_only_for_a_cut(world, live, model, project):
    live.say("one", "codex", project=str(project))
    live.close()
    with closing(sqlite3.connect(world.data / "live/history.sqlite3")) as db, db:
        db.execute("UPDATE turns SET body = json_remove(body, '$.anchor.holds')")  # As in format 1.
    live = world.serve("--live")
    assert live.say("two", "codex").handoff[0] == "reused"
    attach_log(live, "claude", project)
    assert "pearl is 42" in looked_up(live, model, "codex", query="the pearl")
    assert live.turns()[-1]["handoff"]["method"] == "rebuilt"
