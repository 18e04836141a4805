"""Worktrees and races on the real CLIs."""

from pathlib import Path

from tests.projects.folders import git, tree, write
from tests.support import tools
from tests.support.model import Step


def test_two_chats_work_at_once_and_the_checkout_stays_as_it_was(live, model, repository):
    write(repository, {"app.py": "the user's own edit\n"})
    before = tree(repository)
    for provider in ("claude", "codex"):
        work = tools.run(provider, f"echo {provider} >> app.py")
        model.on(f"task of {provider}", work, Step("Done."))
    asked = {"project": str(repository), "access": "full", "worktree": True}
    with (
        live.sending("task of claude", "claude", "claude", **asked) as first,
        live.sending("task of codex", "codex", "codex", **asked) as second,
    ):
        streams = {"claude": first.finish(), "codex": second.finish()}

    for name, stream in streams.items():
        chat = live.get(f"/api/chats/{name}")
        worktree, folder = chat["worktree"], Path(chat["project"])
        assert (stream.status, stream.notices) == ("completed", [])
        assert (folder / "app.py").read_text() == f"one\n{name}\n"
        assert worktree["branch"].startswith(f"claudex/task-of-{name}-")
        assert git(folder, "branch", "--show-current").decode().strip() == worktree["branch"]
        assert (worktree["base"], worktree["origin"]) == ("main", str(repository))
        assert chat["turns"][0]["changes"]["files"] == [
            {"path": "app.py", "added": 1, "removed": 0}
        ]
    assert tree(repository) == before
    assert git(repository, "status", "--short", "--branch") == b"## main\n M app.py\n"

    again = live.say("more", "claude", "claude", project=str(repository))
    assert again.handoff == ("reused", 0)
    assert len({turn["project"] for turn in live.turns("claude")}) == 1
