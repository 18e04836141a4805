"""Small things that outlast any chat: allowances, context windows and trusted folders."""

from sqlite3 import Connection
from typing import Any

import msgspec

from claudex.protocol.records import Provider
from claudex.store import rows
from claudex.store.database import Request


def allowances(provider: Provider) -> str:
    return f"allowances {provider}"


def trust(folder: str) -> str:
    return f"trust {folder}"


def window(provider: Provider, model: str | None) -> str:
    return f"window {provider} {model or ''}"


class ReadFact(Request[Any], frozen=True):
    name: str

    def run(self, db: Connection) -> Any:
        row = db.execute("SELECT body FROM facts WHERE name = ?", (self.name,)).fetchone()
        return msgspec.json.decode(row[0]) if row else None


class PutFact(Request[None], frozen=True):
    name: str
    value: Any

    def run(self, db: Connection) -> None:
        body = rows.to_json(self.value)
        db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (self.name, body))
