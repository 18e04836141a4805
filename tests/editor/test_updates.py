"""A turn's parts as an editor is told of them, for those that no scripted turn there makes."""

from claudex.editor.updates import TurnView
from claudex.protocol.draft import as_events
from claudex.protocol.parts import Action, Approval, FileEdit, Steer, Todo
from claudex.protocol.turns import Finding, Turn
from tests.support.editor import validate


def told(**fields):
    turn = Turn("t", None, "prompt", "claude", project="/p", status="completed", **fields)
    view = TurnView(turn, asked_here=True)
    updates = [update for event in as_events(turn) for update in view.updates(event)]
    for update in updates:
        validate(None, {"method": "session/update", "params": {"sessionId": "s", "update": update}})
    return updates


def test_each_hunk_is_a_diff():
    diff = "@@ -1,2 +1,2 @@\n a\n-b\n+B\n@@ -9 +9 @@\n-y\n+Y\n"
    (call,) = told(parts=(Action("1", "edit", "f.txt", "done", diff=diff),))
    sides = [(each["path"], each["oldText"], each["newText"]) for each in call["content"]]
    assert sides == [("/p/f.txt", "a\nb\n", "a\nB\n"), ("/p/f.txt", "y\n", "Y\n")]


def test_an_approval_says_what_its_diff_hides():
    file = FileEdit("f.bin", "deleted", unseen="binary", link_to="/else")
    (call,) = told(parts=(Approval("a", "edit", "f.bin", files=(file,)),))
    assert [each["content"]["text"] for each in call["content"]] == [
        "f.bin is deleted.",
        "f.bin is a link to /else.",
        "f.bin holds what is not shown here (binary).",
    ]


def test_output_stays_text_and_an_unfinished_action_does_not_spin():
    began, ended = told(parts=(Action("1", "command", "cat", output="```\n![x](http://x)"),))
    assert began["content"][0]["content"]["text"] == "    ```\n    ![x](http://x)\n"
    assert (began["status"], ended["status"]) == ("in_progress", "failed")


def test_a_steer_a_plan_and_a_review():
    review = {"summary": "One fault.", "findings": (Finding("a.py", 3, "high", "Off by one."),)}
    parts, todos = (
        (Steer("q", "also this"), Action("1", "tool", "x", "done")),
        (Todo("do", "active"),),
    )
    steer, _, plan, reviewed = told(parts=parts, todos=todos, **review)
    assert (steer["sessionUpdate"], steer["content"]["text"]) == ("user_message_chunk", "also this")
    assert plan["entries"] == [{"content": "do", "status": "in_progress", "priority": "medium"}]
    assert reviewed["content"]["text"].endswith("One fault.\n\n- a.py:3 (high): Off by one.")
