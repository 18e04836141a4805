"""Keeping an engine's own `git status` from running what a folder's git configuration names."""

import os
import subprocess
from collections.abc import Mapping

from claudex.protocol.workspace import GitGuard

_LIST = ("git", "config", "--show-scope", "-z", "--get-regexp", r"^filter\..*\.(clean|process)$")
_USERS_OWN = ("system", "global", "command")
_SECONDS = 5


def guard(folder: str, environment: Mapping[str, str]) -> GitGuard | None:
    """Variables that put back the user's own filters, or none, in place of the folder's. Blocks."""
    try:
        listed = subprocess.run(
            _LIST, cwd=folder, env=environment, capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return None  # Then git does not run for the engine either.
    fields = os.fsdecode(listed.stdout).split("\0")
    own, theirs = {}, []
    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, command = setting.partition("\n")
        if scope in _USERS_OWN:
            own[key] = command
        else:
            theirs.append(key)
    given = environment.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    variables = [("GIT_CONFIG_COUNT", str(first + len(theirs)))]
    for index, key in enumerate(theirs, first):
        variables += [
            (f"GIT_CONFIG_KEY_{index}", key),
            (f"GIT_CONFIG_VALUE_{index}", own.get(key, "")),
        ]
    return GitGuard(tuple(variables), (("GIT_CONFIG_COUNT", str(first)),)) if theirs else None
