"""What a new worktree is to be: its name, its folder and where it starts. It blocks."""

import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claudex.protocol.failures import Refusal
from claudex.protocol.worktree import Worktree
from claudex.worktrees import git as gits

_PREFIX = "claudex"
_NAME_LENGTH = 32


class Source(NamedTuple):
    """A checkout as it stands, and the project within it."""

    top: str
    subfolder: str
    git_dir: str
    commit: str
    branch: str | None
    prefix: str  # Of new branches.


def source_of(project: str, environment: Mapping[str, str]) -> Source:
    """Raises a Refusal that says why no worktree can be made of this folder."""
    if not shutil.which("git"):
        raise Refusal("conflict", "A worktree needs git, which is not installed.")
    git = gits.at(project, environment)
    where = ("--path-format=absolute", "--show-toplevel", "--git-common-dir")
    head = ("HEAD", "HEAD:./", "--symbolic-full-name", "HEAD")
    # One process, since a turn waits for it. Git answers in order, up to the first that fails.
    asked = ("rev-parse", *where, *head, f"--glob=refs/head[s]/{_PREFIX}", "--")
    lines = os.fsdecode(git(*asked, worst=128)).split("\n")[:-1]
    if len(lines) < 2 or not Path(project).is_relative_to(lines[0]):
        raise Refusal(
            "conflict", "A worktree needs a git repository, and {path} is in none.", path=project
        )
    if len(lines) < 3:
        raise Refusal(
            "conflict",
            "A worktree starts from a commit, and {path} has none yet. Make the first commit.",
            path=lines[0],
        )
    if len(lines) < 5:
        raise Refusal(
            "conflict",
            "Nothing in {path} is committed, so a worktree would not have it. Commit it first.",
            path=project,
        )
    top, git_dir, commit, _, head_name, *rest = lines
    subfolder = "/".join(Path(project).relative_to(top).parts)
    branch = head_name.removeprefix("refs/heads/") if head_name != "HEAD" else None
    # A branch of the prefix's own name leaves no room for any below it.
    prefix = f"{_PREFIX}-" if f"refs/heads/{_PREFIX}" in rest else f"{_PREFIX}/"
    return Source(top, subfolder, git_dir, commit, branch, prefix)


def worktree_of(source: Source, home: Path, title: str, side: str = "") -> Worktree:
    """`side` tells the two of a race apart."""
    if home.is_relative_to(source.top):
        raise Refusal(
            "conflict",
            "Worktrees are kept in {home}, which is inside this repository. "
            "Set CLAUDEX_WORKTREES_DIR to a folder outside it.",
            home=home,
        )
    name = "-".join(filter(None, [slug(title) or "task", slug(side), secrets.token_hex(3)]))
    folder = home / (Path(source.top).name or "repository") / name
    start = (source.branch, source.commit, source.top, source.git_dir, source.subfolder)
    return Worktree(name, str(folder), source.prefix + name, *start)


def slug(text: str) -> str:
    """Its first words, in the letters that every shell, forge and file system takes."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall("[a-z0-9]+", plain))
    if len(words) <= _NAME_LENGTH:
        return words
    return words[: _NAME_LENGTH + 1].rpartition("-")[0] or words[:_NAME_LENGTH]
