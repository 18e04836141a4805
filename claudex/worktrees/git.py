"""Git in the user's repository, with their settings but none of the repository's commands."""

import os
from collections.abc import Mapping
from pathlib import Path

from claudex.projects.git import Git
from claudex.protocol.worktree import Worktree

_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_NO_COMMANDS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}
_FILTERS = r"^filter\..*\.(clean|smudge|process|required)$"
_USERS_OWN = ("system", "global", "command")
_PATIENCE_SECONDS = 3600  # A checkout prints nothing, and may download large files.


def at(folder: str, environment: Mapping[str, str]) -> Git:
    kept = {name: text for name, text in environment.items() if name not in _ELSEWHERE}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    return _configured(Git(Path(folder), kept | quiet, _PATIENCE_SECONDS), _NO_COMMANDS)


def in_repository(worktree: Worktree, environment: Mapping[str, str]) -> Git:
    """For branches and the list of worktrees. It needs neither checkout to exist."""
    return at(worktree.git_dir, environment).using(GIT_DIR=worktree.git_dir)


def in_worktree(worktree: Worktree, environment: Mapping[str, str]) -> tuple[Git, list[str]]:
    """As `without_filters` gives it."""
    places = {"GIT_DIR": str(admin_dir(worktree)), "GIT_WORK_TREE": worktree.folder}
    return without_filters(at(worktree.folder, environment).using(**places))


def without_filters(git: Git) -> tuple[Git, list[str]]:
    """Also the names of those that are left off, as only the repository defines them."""
    listed = map(
        os.fsdecode, git.records("config", "--show-scope", "-z", "--get-regexp", _FILTERS, worst=1)
    )
    own, theirs = {}, []
    for scope, setting in zip(listed, listed, strict=True):
        key, _, value = setting.partition("\n")
        if scope in _USERS_OWN:
            own[key] = value
        else:
            theirs.append(key)
    names = {key.removeprefix("filter.").rpartition(".")[0] for key in theirs if key not in own}
    return _configured(git, {key: own.get(key, "") for key in theirs}), sorted(names)


def admin_dir(worktree: Worktree) -> Path:
    """Where git keeps its HEAD and index. Git names that after the folder."""
    return Path(worktree.git_dir, "worktrees", worktree.worktree_id)


def commit_of(git: Git, name: str) -> str | None:
    found = git("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}", worst=1)
    return found.decode().strip() or None


def _configured(git: Git, settings: Mapping[str, str]) -> Git:
    given = os.fsdecode(git.environment.get("GIT_CONFIG_COUNT", ""))
    first = int(given) if given.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return git.using(**variables)
