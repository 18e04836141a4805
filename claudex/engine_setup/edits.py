"""Changes `engines.toml` a statement at a time, so that the user's comments and layout stay.

It all blocks. The new text is saved only if it parses to exactly what was meant.
"""

import json
import os
import re
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claudex.engines import catalog, engines_file, named
from claudex.protocol.failures import Refusal, storage_errors


class _Statement(NamedTuple):
    """A table's header, or a key with its value. A comment or a blank line has no `keys`."""

    keys: tuple[str, ...]
    text: str


def add(key: str, fields: Mapping[str, object], path: Path) -> None:
    """A field that is None is left out."""
    text, document = _read(path)
    table = {name: value for name, value in fields.items() if value is not None}
    entry = engines_file.check_entry(key, table, catalog.kinds(), catalog.installed())
    named.describe(key, entry, (), {})
    tables = document.setdefault("engines", {})
    if key in tables:
        raise Refusal("conflict", "There is already an engine {key}. Choose another key.", key=key)
    if len(tables) >= engines_file.MAX_ENGINES:
        raise engines_file.too_many()
    added = f"[engines.{key}]\n" + "".join(f"{k} = {_spelt(v)}\n" for k, v in table.items())
    tables[key] = json.loads(json.dumps(table))
    gap = "\n\n"[len(re.findall(r"\r?\n", text[len(text.rstrip()) :])) :] if text else ""
    _save(path, text + _as_in(text, gap + added), document)


def remove(key: str, path: Path) -> None:
    """It leaves the failover order too. An entry with a mistake in it can be removed."""
    text, document = _read(path)
    if key not in document.get("engines", {}):
        if key in catalog.installed():
            raise Refusal("bad_request", "{key} is built in, so it cannot be removed.", key=key)
        raise Refusal("not_found", "engines.toml has no engine {key}.", key=key)
    del document["engines"][key]
    text = "".join(each.text for each in _statements(text) if each.keys[:2] != ("engines", key))
    if isinstance(order := document.get("failover"), list) and key in order:
        document["failover"] = [other for other in order if other != key]
        text = _with_order(text, document["failover"])
    _save(path, text, document)


def set_failover(order: Sequence[str], path: Path) -> None:
    text, document = _read(path)
    for key in order:
        if key not in catalog.installed() and key not in document.get("engines", {}):
            raise engines_file.no_such_engine(key)
    document["failover"] = list(dict.fromkeys(order))
    _save(path, _with_order(text, document["failover"]), document)


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    text = engines_file.read_text(path) if os.path.lexists(path) else ""
    return text, engines_file.document_of(text)


def _with_order(text: str, order: list[str]) -> str:
    line, statements = f"failover = {_spelt(order)}", list(_statements(text))
    for index, (keys, old) in enumerate(statements):
        if keys == ("failover",):
            comments = "".join(f"  {comment}" for comment in re.findall(r"#[^\r\n]*", old))
            statements[index] = _Statement(keys, _as_in(text, f"{line}{comments}\n"))
            return "".join(each.text for each in statements)
    return _as_in(text, f"{line}\n\n" if text else f"{line}\n") + text


def _statements(text: str) -> Iterator[_Statement]:
    """A statement ends at the first line with which it parses."""
    table: tuple[str, ...] = ()
    pending = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        pending += line
        with suppress(tomllib.TOMLDecodeError):
            keys = _keys(tomllib.loads(pending))
            if pending.lstrip().startswith("["):
                table, keys = keys, ()
                yield _Statement(table, pending)
            else:
                yield _Statement((*table, *keys) if keys else (), pending)
            pending = ""


def _keys(value: object) -> tuple[str, ...]:
    """Those that lead to everything in it."""
    if isinstance(value, dict) and len(value) == 1:
        ((key, inner),) = value.items()
        return key, *_keys(inner)
    return ()


def _spelt(value: object) -> str:
    """JSON's strings and lists are TOML's too, but for one character. Our keys need no quotes."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_spelt(inner)}" for key, inner in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _as_in(text: str, added: str) -> str:
    return added.replace("\n", "\r\n") if "\r\n" in text else added


def _save(path: Path, text: str, meant: dict[str, Any]) -> None:
    """All at once, and through a link. A new file is private, since it may hold keys."""
    try:
        faithful = {"engines": {}} | tomllib.loads(text) == {"engines": {}} | meant
    except tomllib.TOMLDecodeError:
        faithful = False
    if not faithful:
        raise Refusal(
            "conflict",
            "Claudex cannot change {path} as it is laid out. Edit it by hand.",
            path=path,
        )
    if len(data := text.encode()) > engines_file.MAX_BYTES:
        raise Refusal("too_large", "{path} would be larger than 1 MB.", path=path)
    with storage_errors(path):
        target = path.resolve()
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            with Path(scratch, target.name).open("wb") as file:
                os.fchmod(file.fileno(), target.stat().st_mode if target.exists() else 0o600)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(target)
