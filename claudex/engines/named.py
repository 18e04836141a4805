"""Makes an engine of each entry in `engines.toml`, from the description of its kind."""

import dataclasses
import shutil
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from claudex.engines import catalog, engines_file
from claudex.engines.catalog import Engines
from claudex.engines.description import Engine
from claudex.engines.engines_file import Contents, Entry
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider

_FIRST_POSITION = 1000  # After all that are built in.
# For an engine whose kind's own colours are taken: on a light page, and on a dark one.
_COLOURS = (
    ("#a3327a", "#f29ad0"),
    ("#4d6b10", "#aed165"),
    ("#7a5c00", "#e0bf56"),
    ("#0a6690", "#72c3ea"),
    ("#b02a3c", "#f59aa5"),
    ("#5a4bb5", "#b4aaf5"),
    ("#1f6f3a", "#7fd49a"),
    ("#6d5646", "#cdb5a3"),
)


def load(path: Path, environment: Mapping[str, str]) -> Engines:
    return of(engines_file.read(path, catalog.kinds(), catalog.installed()), environment)


def of(contents: Contents, environment: Mapping[str, str]) -> Engines:
    """The built-in engines, then the file's in its order."""
    engines, problems = list(catalog.installed().values()), list(contents.problems)
    for key, entry in contents.entries.items():
        try:
            engines.append(describe(key, entry, engines, environment))
        except Refusal as refusal:
            problems.append(refusal.failure)
    return Engines(engines, contents.failover, tuple(problems))


def describe(
    key: Provider, entry: Entry, others: Collection[Engine], environment: Mapping[str, str]
) -> Engine:
    kind = catalog.kind(entry.kind)
    if not entry.command and not kind.identity.package:
        raise Refusal(
            "bad_request",
            "{key} is required for the kind {kind}.",
            key=f"engines.{key}.command",
            kind=entry.kind,
        )
    usual_name = kind.name if key == entry.kind else f"{kind.name} ({key})"
    # The CLI's own command would sign in the wrong account, and `env` is never shown.
    login = " ".join(["claudex engines run", key, *kind.login_arguments])
    if entry.command and not kind.identity.package:  # Nothing says how it signs in.
        login = Path(entry.command[0]).name
    identity = replace(
        kind.identity,
        provider=key,
        name=(entry.name or (usual_name if kind.identity.package else key)).strip(),
        login=login,
        kind=entry.kind,
    )
    home = environment.get("HOME") or str(Path.home())
    return dataclasses.replace(
        kind,
        identity=identity,
        position=_FIRST_POSITION + len(others),
        colours=_free_colours(key, kind, {other.colours for other in others}),
        command=tuple(_expanded(word, home) for word in entry.command or ()),
        model=entry.model,
        # A sandbox is shown one program and its package, which would not do for a wrapper.
        sign_in=kind.sign_in if len(entry.command or ()) < 2 else None,
        variables={name: _expanded(value, home) for name, value in entry.env.items()},
    )


def suggested(engines: Engines, environment: Mapping[str, str]) -> dict[str, str]:
    """By kind, the programs on PATH that no engine uses yet. None of them is run."""
    unused = set(catalog.kinds()) - {engine.kind for engine in list(engines.values())}
    found = {kind: shutil.which(kind, path=environment.get("PATH", "")) for kind in sorted(unused)}
    return {k: path for k, path in found.items() if path and catalog.kind(k).identity.package}


def _expanded(text: str, home: str) -> str:
    return home + text[1:] if text == "~" or text.startswith("~/") else text


def _free_colours(key: Provider, kind: Engine, taken: set[tuple[str, str]]) -> tuple[str, str]:
    """By its key, so that it seldom changes colour as others come and go."""
    start = zlib.crc32(key.encode()) % len(_COLOURS)
    choices = (kind.colours, *_COLOURS[start:], *_COLOURS[:start])
    return next((colours for colours in choices if colours not in taken), _COLOURS[start])
