"""An approval's card says what Allow will do to each file, on both real engines."""

import json

import pytest

from claudex.protocol import hunks
from tests.support import tools
from tests.support.model import Step


@pytest.fixture
def allow(live, model, project):
    """Allow the one thing that these steps ask for, and give its card."""

    def allow(provider, *steps, decision="allow"):
        model.on("do it", *steps)
        with live.sending("do it", provider, project=str(project)) as stream:
            approval = stream.approval()
            live.answer(approval, decision)
            assert stream.finish().actions[-1]["status"] == "done"
        (stored,) = [part for part in live.turns()[-1]["parts"] if part["type"] == "approval"]
        assert stored["files"] == approval["files"]
        return approval

    return allow


def told(approval, *fields):
    return [tuple(file[field] for field in fields) for file in approval["files"]]


def test_an_overwrite_shows_what_it_removes_even_through_a_link(allow, project, provider):
    path = project / "a.txt"
    created = allow(provider, tools.write(provider, path, "old"))
    assert told(created, "path", "change", "diff") == [(str(path), "created", "+old\n")]
    approval = allow(provider, tools.write(provider, path, "new"))
    assert told(approval, "change", "added", "removed") == [("overwritten", 1, 1)]
    assert approval["diff"] == "@@ -1,1 +1,1 @@\n-old\n+new\n"
    if provider == "codex":  # Claude Code refuses to write to a link.
        (project / "link").symlink_to("a.txt")
        linked = allow(provider, tools.write(provider, project / "link", "newer"))
        assert told(linked, "change", "linkTo", "removed") == [("overwritten", str(path), 1)]
        assert path.read_text() == "newer\n"


def test_a_patch_names_every_file_and_its_fate(allow, project):
    for name in ("edited", "gone", "moved", "target", "kept"):
        (project / name).write_text(f"was {name}\n")
    (project / "link").symlink_to("kept")
    new = [f"a-file-with-a-name-that-is-really-rather-long-{number}.txt" for number in range(10)]
    approval = allow(
        "codex",
        tools.patch(
            *(f"*** Add File: {name}\n+hello" for name in new),
            "*** Update File: edited\n@@\n-was edited\n+is edited",
            "*** Delete File: gone",
            "*** Delete File: link",
            "*** Update File: moved\n*** Move to: target\n@@\n-was moved\n+is moved",
        ),
    )
    assert told(approval, "path", "change", "diff") == [
        *((str(project / name), "created", "+hello\n") for name in new),
        (str(project / "edited"), "edited", "@@ -1 +1 @@\n-was edited\n+is edited\n"),
        (str(project / "gone"), "deleted", "-was gone\n"),
        (str(project / "link"), "deleted", ""),
        (str(project / "moved"), "moved", "@@ -1 +1 @@\n-was moved\n+is moved\n"),
        (str(project / "target"), "overwritten", "-was target\n"),
    ]
    for (path,) in told(approval, "path"):
        assert path in approval["detail"]
        assert f" {path}\n" in approval["diff"]
    assert {path.name for path in project.iterdir()} == {*new, "edited", "kept", "target"}
    assert (project / "target").read_text() == "is moved\n"


def test_leave_to_edit_a_file_for_the_chat_is_no_leave_to_delete_it(allow, project):
    allow("claude", tools.write("claude", project / "a.txt", "x"), decision="allowForChat")
    assert told(allow("codex", tools.patch("*** Delete File: a.txt")), "change") == [("deleted",)]


def test_a_replace_all_shows_every_replacement(allow, project):
    path = project / "a.txt"
    path.write_bytes(("cat and cat\r\n" + "filler\r\n" * 5000 + "last cat\r\n").encode())
    edit = {"file_path": str(path), "old_string": "cat", "new_string": "dog", "replace_all": True}
    approval = allow("claude", tools.read("claude", path), Step(tools=[("Edit", edit)]))
    assert told(approval, "change", "replacements", "truncated") == [("edited", 3, False)]
    changed = [row for row in approval["diff"].splitlines() if row[0] in "+-"]
    assert changed == ["-cat and cat", "+dog and dog", "-last cat", "+last dog"]
    assert path.read_text().count("dog") == 3


def test_an_edit_that_claude_reads_loosely_is_shown_as_it_turns_out(allow, project):
    path = project / "a.txt"
    path.write_text("one\nsay \u201chi\u201d\nspare\nend\n")
    for old, new in [('say "hi"', "say hello"), ("spare", "")]:
        before, edit = (
            path.read_text(),
            {"file_path": str(path), "old_string": old, "new_string": new},
        )
        approval = allow("claude", tools.read("claude", path), Step(tools=[("Edit", edit)]))
        assert approval["diff"] == hunks.between(before, path.read_text())


def test_a_notebooks_cell_is_shown_with_what_it_replaces(allow, project):
    path = project / "a.ipynb"
    cell = {"id": "c1", "cell_type": "code", "source": ["x = 1\n", "x"], "metadata": {}}
    path.write_text(json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}))
    edit = {"notebook_path": str(path), "cell_id": "c1", "new_source": "y = 2"}
    approval = allow("claude", tools.read("claude", path), Step(tools=[("NotebookEdit", edit)]))
    assert told(approval, "change", "diff") == [("edited", "-x = 1\n-x\n+y = 2\n")]


def test_a_card_that_stop_closes_keeps_its_files(live, model, project, provider):
    model.on("do it", tools.write(provider, project / "a.txt", "x"))
    with live.sending("do it", provider, project=str(project)) as stream:
        stream.approval()
        live.interrupt()
        stream.finish()
    (stored,) = [part for part in live.turns()[-1]["parts"] if part["type"] == "approval"]
    assert told(stored, "change") == [("created",)]


def test_ask_shows_the_same_card(world, model, project):
    (project / "a.txt").write_text("precious\n")
    (project / "b.bin").write_bytes(b"\0\1")
    model.on("do it", tools.patch("*** Delete File: a.txt", "*** Add File: b.bin\n+text"))
    shown = world.run("ask", "--live", "--engine", "codex", "--project", project, "do it").stderr
    assert f"Delete {project}/a.txt (+0 -1)\n-precious\n" in shown
    assert f"Overwrite {project}/b.bin (+1 -0)\nIt is a binary file" in shown
