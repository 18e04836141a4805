"""Reads `engines.toml`. A mistake costs only the engine that it is in."""

import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from claudex.protocol import invalid
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Name, Provider, Words

MAX_ENGINES = 32
MAX_BYTES = 2**20

_Text = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]
_Variable = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One `[engines.KEY]` table."""

    kind: str
    name: Annotated[str, Meta(pattern=r"\A(?=.*\S)[^\x00-\x1f\x7f]{1,40}\Z")] | None = None
    command: Annotated[tuple[_Text, ...], Meta(min_length=1)] | None = None
    model: Name | None = None
    env: dict[_Variable, _Text] = {}


# What each key must hold. No message quotes a value, since it may be a secret.
EXPECTED = {
    "kind": "{key} must be one of: {kinds}.",
    "name": "{key} must be one line of text, of at most 40 characters.",
    "command": '{key} must be a list of words, such as ["agent", "--acp"].',
    "model": "{key} must be printable ASCII without spaces.",
    "env": '{key} must be a table of variables and quoted text, such as NAME = "value".',
}


class Contents(NamedTuple):
    entries: dict[Provider, Entry]
    failover: tuple[Provider, ...] | None = None  # None if the file does not say.
    problems: tuple[Words, ...] = ()


def read_text(path: Path) -> str:
    with os_errors("bad_request", "Cannot read {path}: {cause}.", path=path), path.open("rb") as f:
        data = f.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Refusal("bad_request", "{path} is larger than 1 MB.", path=path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal("bad_request", "{path} is not UTF-8. Save it as UTF-8.", path=path) from error


def read(path: Path, kinds: Collection[str], built_in: Collection[Provider]) -> Contents:
    """If the file cannot be read at all nothing fails over, since it may have forbidden that."""
    try:
        return parse(read_text(path), kinds, built_in)
    except Refusal as refusal:
        return Contents({}, (), (refusal.failure,))


def document_of(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = invalid.line_at_fault(error, text)
        raise Refusal(
            "bad_request", "engines.toml is not valid TOML at line {line}.", line=line
        ) from error
    if not isinstance(document.get("engines", {}), dict):
        raise Refusal(
            "bad_request", "{key} must be a table, such as [engines.work].", key="engines"
        )
    return document


def parse(text: str, kinds: Collection[str], built_in: Collection[Provider]) -> Contents:
    document = document_of(text)
    problems = [_unknown(key, ("engines", "failover")).failure for key in _strays(document)]
    tables, entries = document.get("engines", {}), dict[Provider, Entry]()
    for key, table in tables.items():
        try:
            if len(entries) == MAX_ENGINES:
                raise too_many()
            entries[key] = check_entry(key, table, kinds, built_in)
        except Refusal as refusal:
            problems.append(refusal.failure)
    order = document.get("failover")
    if order is None:
        # A misspelt or misplaced `failover` was meant to replace the usual order.
        misplaced = any(
            isinstance(table, dict) and "failover" in table for table in tables.values()
        )
        meant = misplaced or any(key.lower().startswith("fa") for key in _strays(document))
        return Contents(entries, () if meant else None, tuple(problems))
    if not isinstance(order, list) or not all(isinstance(key, str) for key in order):
        order = []
        problems.append(Refusal("bad_request", "failover must be a list of quoted keys.").failure)
    problems += [no_such_engine(key).failure for key in order if key not in {*built_in, *tables}]
    usable = (key for key in order if key in built_in or key in entries)
    return Contents(entries, tuple(dict.fromkeys(usable)), tuple(problems))


def check_entry(
    key: str, table: object, kinds: Collection[str], built_in: Collection[Provider]
) -> Entry:
    """Raises a Refusal that names the key at fault."""
    where = f"engines.{key}"
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", key):
        raise Refusal(
            "bad_request",
            "{key}: a key is a lower-case letter, then up to 31 more, or digits, - or _.",
            key=where,
        )
    if key in built_in:
        raise Refusal(
            "bad_request", "{key}: that engine is built in. Choose another key.", key=where
        )
    if not isinstance(table, dict):
        raise Refusal("bad_request", "{key} must be a table, such as [engines.work].", key=where)
    for field, value in {"kind": None, **table}.items():
        if field == "failover":
            raise Refusal("bad_request", "{key}: move failover above the first table.", key=where)
        if field not in EXPECTED:
            raise _unknown(f"{where}.{field}", EXPECTED)
        if not _holds(field, value) or (field == "kind" and value not in kinds):
            raise Refusal(
                "bad_request", EXPECTED[field], key=f"{where}.{field}", kinds=", ".join(kinds)
            )
    return msgspec.convert(table, Entry)


def too_many() -> Refusal:
    return Refusal("bad_request", "At most {count} engines can be added.", count=MAX_ENGINES)


def no_such_engine(key: str) -> Refusal:
    return Refusal("bad_request", "failover names {key}, which is not an engine.", key=key)


def _holds(field: str, value: object) -> bool:
    try:
        entry = msgspec.convert({"kind": "", field: value}, Entry)
    except msgspec.ValidationError:
        return False
    return not entry.command or bool(entry.command[0])


def _strays(document: dict[str, object]) -> list[str]:
    return [key for key in document if key not in ("engines", "failover")]


def _unknown(key: str, known: Collection[str]) -> Refusal:
    return Refusal(
        "bad_request", "{key} is not a known key. Use: {known}.", key=key, known=", ".join(known)
    )
