"""Small things that outlast any chat: allowances, context windows and trusted folders."""

from sqlite3 import Connection
from typing import Any

import msgspec

from claudex.protocol.records import Provider
from claudex.store import damage, rows

_ANY = msgspec.json.Decoder()


def allowances(provider: Provider) -> str:
    return f"allowances {provider}"


def spent(provider: Provider) -> str:
    return f"spent {provider}"


def trust(folder: str) -> str:
    return f"trust {folder}"


def window(provider: Provider, model: str | None) -> str:
    return f"window {provider} {model or ''}"


def read_fact(db: Connection, name: str) -> Any:
    row = db.execute("SELECT body FROM facts WHERE name = ?", (name,)).fetchone()
    return damage.read(_ANY, row[0], "facts") if row else None


def put_fact(db: Connection, name: str, value: Any) -> None:
    body = rows.to_json(value)
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, body))


def match_accounts(db: Connection, accounts: dict[Provider, int]) -> None:
    """Forget what was known of an engine whose key now means another account."""
    for provider, account in accounts.items():
        if read_fact(db, f"account {provider}") != account:
            names = (allowances(provider), spent(provider), window(provider, "*"))
            db.execute("DELETE FROM facts WHERE name IN (?, ?) OR name GLOB ?", names)
            put_fact(db, f"account {provider}", account)


def read_allowances(db: Connection, providers: list[Provider]) -> dict[Provider, Any]:
    return {provider: read_fact(db, allowances(provider)) or [] for provider in providers}
