"""The history tool, on both real engines."""

import re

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
