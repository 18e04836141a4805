"""The queries of the table `worktrees`, and of each project's recipe."""

from collections.abc import Mapping
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.store import damage, facts, rows
from claudex.worktrees.records import Entry, Recipe

_ENTRY = msgspec.json.Decoder(Entry)


def find(db: Connection, worktree_id: str) -> Entry | None:
    row = db.execute("SELECT body FROM worktrees WHERE id = ?", (worktree_id,)).fetchone()
    return damage.read(_ENTRY, row[0], "worktrees") if row else None


def get(db: Connection, worktree_id: str) -> Entry:
    if entry := find(db, worktree_id):
        return entry
    raise Refusal("not_found", "There is no worktree '{name}'.", name=worktree_id)


def find_around(db: Connection, path: str) -> Entry | None:
    """The worktree that a folder is in."""
    query = (
        "SELECT body FROM worktrees WHERE substr(? || '/', 1, length(folder) + 1) = folder || '/'"
    )
    row = db.execute(query, (path,)).fetchone()
    return damage.read(_ENTRY, row[0], "worktrees") if row else None


def read_all(db: Connection, chat_id: str | None = None) -> list[Entry]:
    """Newest first: all of one chat's, or else those that have not been removed."""
    query = "SELECT body FROM worktrees WHERE ?1 IS NULL OR chat_id = ?1 ORDER BY rowid DESC"
    entries = damage.readable(_ENTRY, db.execute(query, (chat_id,)), "worktrees")
    return [entry for entry in entries if chat_id or entry.stage != "removed"]


def put(db: Connection, entry: Entry) -> None:
    worktree = entry.worktree
    db.execute(
        "INSERT INTO worktrees VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET body = ?4",
        (worktree.worktree_id, entry.chat_id, worktree.folder, rows.to_json(entry)),
    )


def change(db: Connection, worktree_id: str, fields: Mapping[str, object]) -> Entry:
    put(db, entry := replace(get(db, worktree_id), **fields))
    return entry


def last_folders(db: Connection, chat_id: str) -> dict[str, str | None]:
    """Where each engine last worked in a chat."""
    query = (
        "SELECT json_extract(body, '$.provider'), json_extract(body, '$.project')"
        " FROM turns WHERE chat_id = ? AND json_valid(body) ORDER BY rowid"
    )
    return dict(db.execute(query, (chat_id,)))


def written_files(db: Connection, chat_id: str, project: str) -> set[str]:
    """Those that a chat's turns have changed in one folder."""
    query = (
        "SELECT json_extract(file.value, '$.path')"
        f" FROM turns, json_each({damage.sound()}, '$.changes.files') AS file"
        f" WHERE chat_id = ? AND json_extract({damage.sound()}, '$.project') = ?"
    )
    return {path for (path,) in db.execute(query, (chat_id, project))}


def read_recipe(db: Connection, project: str) -> Recipe:
    return msgspec.convert(facts.read_fact(db, f"recipe {project}") or {}, Recipe)


def put_recipe(db: Connection, project: str, recipe: Recipe) -> None:
    facts.put_fact(db, f"recipe {project}", recipe)
