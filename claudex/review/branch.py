"""A chat's branch, its base and its remote, read from refs and settings alone. All of it blocks."""

import os
from pathlib import Path

import msgspec

from claudex.projects import project
from claudex.projects.repository import Repository
from claudex.projects.working_diff import require_repository
from claudex.protocol.failures import Refusal
from claudex.protocol.turns import Chat

HEADS = "refs/heads/"
_USUAL_DEFAULTS = ("main", "master")


class Branch(msgspec.Struct, frozen=True):
    """The change is all in `folder` since the commit `start`, which is empty before the first.

    `name` is None if HEAD is detached, and `base` if there is no other branch to merge into.
    """

    repository: Repository
    folder: Path
    in_worktree: bool
    name: str | None
    base: str | None
    start: str

    @property
    def root(self) -> Path:
        return Path(os.fsdecode(self.repository.root))

    def require_name(self) -> str:
        if not self.name:
            raise Refusal("conflict", "No branch is checked out here. Switch to one first.")
        return self.name

    def require_base(self) -> str:
        if not self.base:
            raise Refusal(
                "conflict",
                "The branch {branch} has no other branch as its base. Name one as `base`.",
                branch=self.require_name(),
            )
        return self.base

    def count(self, *commits: str) -> int:
        return int(self.repository.ask("rev-list", "--count", *commits, "--") or 0)

    def remotes(self) -> list[str]:
        return self.repository.ask("remote").splitlines()

    def remote_of(self, name: str | None) -> str | None:
        """Where git would push that branch."""
        settings = (f"branch.{name}.pushRemote", "remote.pushDefault", f"branch.{name}.remote")
        if not (known := self.remotes()):
            return None
        chosen = (self.repository.ask("config", "--get", setting) for setting in settings)
        fallback = "origin" if len(known) > 1 else known[0]
        return next((remote for remote in (*chosen, fallback) if remote in known), None)

    def unpushed(self, name: str | None, remote: str | None) -> int:
        """As far as was known at the last fetch or push."""
        if not name or not remote:
            return 0
        there = tip(self.repository, f"refs/remotes/{remote}/{name}")
        return self.count(HEADS + name, "--not", there or f"--remotes={remote}")


def of_chat(chat: Chat, base: str | None = None) -> Branch:
    """`base` replaces the usual one. `HEAD` leaves only what is not committed."""
    if not chat.project:
        raise Refusal("conflict", "This chat has no project, so it has no changes.")
    worktree = chat.worktree
    # All of a worktree is the chat's, also above the folder that the chat works in.
    folder = Path(project.locate(worktree.folder if worktree else chat.project))
    repository = require_repository(folder)
    name = repository.ask("symbolic-ref", "--quiet", "HEAD").removeprefix(HEADS) or None
    if base not in (None, "HEAD") and not _tips(repository, base):
        raise Refusal("bad_request", "This repository has no branch {branch}.", branch=base)
    only_uncommitted = base == "HEAD"
    wanted = [None if only_uncommitted else base, worktree.base if worktree else None]
    base = next((each for each in wanted if _tips(repository, each)), None)
    # A worktree whose own base has gone is not merged into some other branch unasked.
    base = base or (None if worktree else _default_branch(repository))
    base = None if base == name else base
    if only_uncommitted:
        start = repository.commit()
    elif base:
        start = repository.ask("merge-base", "HEAD", *_tips(repository, base))
    else:
        start = worktree.base_commit if worktree else ""
    start = start or _when_begun(repository, chat.created_at)
    return Branch(repository, folder, bool(worktree), name, base, start)


def tip(repository: Repository, ref: str) -> str:
    """Empty if there is no such ref. Unlike `rev-parse`, it takes no `~1` for part of a name."""
    return repository.ask("show-ref", "--verify", "--hash", ref)


def recent_names(repository: Repository, count: int) -> list[str]:
    listing = ("for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)")
    return repository.ask(*listing, f"--count={count}", HEADS).splitlines()


def _tips(repository: Repository, name: str | None) -> list[str]:
    """Of a branch here and on `origin`. Either may be behind, and what it lacks is no change."""
    refs = (f"{HEADS}{name}", f"refs/remotes/origin/{name}") if name else ()
    return [found for ref in refs if (found := tip(repository, ref))]


def _default_branch(repository: Repository) -> str | None:
    theirs = repository.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    names = (theirs.removeprefix("refs/remotes/origin/"), *_USUAL_DEFAULTS)
    return next((name for name in names if _tips(repository, name)), None)


def _when_begun(repository: Repository, moment: float) -> str:
    """With no base: the last commit from before the chat, or a later one that has been pushed."""
    listing = ("rev-list", "-1", "--first-parent", f"--min-age={int(moment)}", "HEAD", "--")
    before = repository.ask(*listing) or repository.commit()
    return repository.ask("merge-base", "HEAD", before, "@{upstream}") or before
