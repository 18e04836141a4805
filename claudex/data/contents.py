"""What goes into a backup. Nothing does unless it is named here, so no new secret can slip in."""

import re

MODES = ("live", "demo")
HISTORY = "history.sqlite3"
SCRATCH = ".claudex-scratch-"  # Begins the name of a folder that a backup or a restore works in.

TABLES = (
    *("chats", "turns", "journal", "told", "summaries", "queue", "attachments", "attached"),
    *("terminals", "builds", "facts", "ledger", "worktrees", "steers", "command_rules", "unseen"),
    *("publications", "build_entries", "visits"),
)
# Every other table, and why. A test fails on one that is in neither list.
LEFT_OUT = {
    "sessions": "An engine's session moves on after the backup, so it must be forked, not resumed.",
}
# The rows of `facts`, by the first word of their names.
FACTS = ("allowances", "background", "recipe", "spent", "trust", "window")

# Of a build's folder. Its workspace is filled again from the checkpoints, and like the rest of its
# sandbox may hold a key or a login. Refs come first, so that every object which they name is found.
BUILD_FILES = (
    *("checkpoints.git/packed-refs", "checkpoints.git/refs/*/*", "checkpoints.git/HEAD"),
    *("checkpoints.git/info/attributes", "checkpoints.git/objects/??/*"),
    *("checkpoints.git/objects/pack/*.idx", "checkpoints.git/objects/pack/*.pack"),
    "pictures/*.webp",
)

_BUILD_FILE = "|".join(
    re.escape(pattern).replace(r"\*", "[a-z0-9-]+").replace(r"\?", "[0-9a-f]")
    for pattern in BUILD_FILES
)
_MEMBER = re.compile(
    rf"({'|'.join(MODES)})/({re.escape(HISTORY)}|builds/[0-9a-z]+/({_BUILD_FILE}))"
)


def belongs(name: str) -> bool:
    """Whether a backup may hold this path, which is relative to the data folder."""
    return _MEMBER.fullmatch(name) is not None
