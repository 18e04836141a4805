"""The queries that keep the command prefixes which the user has allowed."""

from sqlite3 import Connection

from claudex.protocol import leave
from claudex.protocol.failures import Refusal
from claudex.protocol.leave import Rule
from claudex.store import rows

_SELECT = "SELECT id, prefix, project, chat_id FROM command_rules"


def read_rules(db: Connection, project: str, chat_id: str | None) -> list[Rule]:
    """Those that hold for a chat in this project, oldest first."""
    query = f"{_SELECT} WHERE project = ? AND (chat_id IS NULL OR chat_id = ?) ORDER BY rowid"
    return [Rule(*row) for row in db.execute(query, (project, chat_id))]


def list_rules(db: Connection, project: str | None, chat_id: str | None) -> list[Rule]:
    """With neither a project nor a chat, all of them."""
    if chat_id:
        project = project or leave.project_of(rows.get_chat(db, chat_id))
    if project is not None:
        return read_rules(db, project, chat_id)
    return [Rule(*row) for row in db.execute(f"{_SELECT} ORDER BY rowid")]


def add_rule(db: Connection, rule: Rule) -> None:
    held = read_rules(db, rule.project, rule.chat_id)
    if not any(each.prefix == rule.prefix for each in held):
        row = (rule.rule_id, rule.prefix, rule.project, rule.chat_id)
        db.execute("INSERT INTO command_rules VALUES (?, ?, ?, ?)", row)


def remove_rule(db: Connection, rule_id: str) -> None:
    if not db.execute("DELETE FROM command_rules WHERE id = ?", (rule_id,)).rowcount:
        raise Refusal("not_found", "That rule has already been removed.")
