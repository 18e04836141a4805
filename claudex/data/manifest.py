"""A backup is a zip file. Its manifest names every other member, so a missing one is noticed."""

from claudex.protocol.records import Record

NAME = "claudex-backup.json"
VERSION = 1


class Counts(Record, frozen=True):
    chats: int
    turns: int
    attachments: int
    builds: int


class Versioned(Record, frozen=True):
    """What the manifest of every release begins with."""

    version: int


class Manifest(Versioned, frozen=True):
    claudex: str
    created_at: float
    modes: dict[str, Counts]
    files: dict[str, str]  # Each one's SHA-256, by its path in the data folder.
