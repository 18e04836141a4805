"""Reading a project folder: its configuration, its instructions and its files. All of it blocks."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from claudex.engines.description import DenyRules, Engine, Site
from claudex.projects import configuration, git_filters, instructions
from claudex.projects.repository import root_of
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.workspace import Place, Workspace
from claudex.protocol.worktree import Worktree

WORKTREE_RECIPE = ".claudex/worktree.toml"  # It names commands, so it needs trust.


@dataclass(frozen=True, slots=True)
class Project:
    """`fingerprint` changes whenever any of the `config` files does."""

    path: str
    root: str
    config: tuple[str, ...]
    fingerprint: str
    checkable: bool  # If not, it has more configuration than can be watched for changes.
    notes: dict[Provider, list[instructions.Instruction]]
    rules: dict[Provider, DenyRules]
    own_files: tuple[Path, ...] = ()  # Its configuration and its instructions.
    # For each engine that works here only with trust, the first thing that it would run.
    gated: Mapping[Provider, Path] = field(default_factory=dict)

    def is_trusted(self, fingerprint: str | None) -> bool:
        """With nothing to trust it stays untrusted, in case an engine writes something there."""
        return self.checkable and bool(self.config) and fingerprint == self.fingerprint

    def admit(self, engine: Engine, fingerprint: str | None) -> None:
        """Refuse an engine that nothing could keep from running what the user has not trusted."""
        found = self.gated.get(engine.identity.provider)
        if found is None or (self.checkable and fingerprint == self.fingerprint):
            return
        raise Refusal(
            "conflict",
            "{name} cannot be kept from running what is in {path}. "
            "Trust the folder first, or choose another engine.",
            name=engine.name,
            path=found,
        )

    def public(self, fingerprint: str | None) -> dict[str, object]:
        """As the API shows it, given the fingerprint that was trusted."""
        trusted = self.checkable and fingerprint == self.fingerprint
        notes = (n for found in self.notes.values() for n in found if trusted or not n.needs_trust)
        folder = Path(self.path)
        damaged = (file for rules in self.rules.values() for file in rules.damaged)
        return {
            "path": self.path,
            "root": self.root,
            "config": self.config,
            "fingerprint": self.fingerprint,
            "checkable": self.checkable,
            "damaged": [instructions.shown(file, folder) for file in damaged],
            "instructions": [*dict.fromkeys(instructions.shown(n.path, folder) for n in notes)],
            "trusted": trusted,
            "requiredBy": list(self.gated),
            "changed": bool(self.config) and fingerprint not in (None, self.fingerprint),
        }


def locate(path: str) -> str:
    """The one spelling of a folder, which is its identity for trust, sessions and snapshots."""
    folder = Path(os.path.expanduser(path))  # noqa: PTH111, as pathlib raises for an unknown user.
    if not folder.is_absolute():
        raise Refusal("bad_request", "Give the folder's whole path, not '{path}'.", path=path)
    is_folder = os.path.isdir(folder)  # noqa: PTH112, as pathlib raises for too long a name.
    if not is_folder or not os.access(folder, os.R_OK | os.X_OK):
        raise Refusal("bad_request", "There is no folder {path} that can be read.", path=path)
    return str(folder.resolve())


def inspect(
    path: str,
    engines: Collection[Engine],
    environment: Mapping[str, str],
    worktree: Worktree | None = None,
) -> Project:
    """In a `worktree`, the fingerprint is that of the same files in the user's checkout."""
    folder = Path(locate(path))
    root = root_of(folder)
    # Both CLIs also look upwards. What is in the home folder is the user's own.
    levels = [p for p in (folder, *folder.parents) if p.is_relative_to(root) and p != Path.home()]
    sites = [(engine, _site(engine, folder, root, environment)) for engine in engines]
    rules = {engine.identity.provider: engine.deny_rules(site) for engine, site in sites}
    notes = {
        provider: instructions.find(engine.instructions, site, rules[provider].forbids_reading)
        for engine, site in sites
        if engine.instructions and (provider := engine.identity.provider)
    }
    every = [note for found in notes.values() for note in found]
    names = dict.fromkeys(name for engine in engines for name in engine.project_config)
    config = configuration.check(
        [*(level / name for level in levels for name in names), folder / WORKTREE_RECIPE],
        {note.target for note in every if note.needs_trust},
        worktree.in_origin if worktree else str,
    )
    return Project(
        str(folder),
        str(root),
        tuple(instructions.shown(file, folder) for file in config.files),
        config.fingerprint,
        config.whole,
        notes,
        rules,
        (*config.files, *(note.path for note in every)),
        {e.identity.provider: path for e, site in sites for path in e.runs_regardless(site)[:1]},
    )


def _site(engine: Engine, folder: Path, root: Path, environment: Mapping[str, str]) -> Site:
    return Site(folder, root, engine.home(environment).resolve(), engine.environment(environment))


def workspace(
    project: Project, place: Place, engine: Engine, trusted: bool, environment: Mapping[str, str]
) -> Workspace:
    """What an engine may load of the project, and what it must be told instead."""
    loads = trusted and place.access != "read"
    provider, folder = engine.identity.provider, Path(project.path)
    own = project.notes.get(provider, [])
    denied = project.rules[provider].forbids_reading
    # An engine that has no instructions of its own here gets another's.
    theirs = next(filter(None, project.notes.values()), [])
    allowed = [n for n in own or theirs if (trusted or not n.needs_trust) and not denied(n.path)]
    reads = loads and bool(own)
    told = [note for note in allowed if not (reads and note.followed)]
    hint = engine.instructions.note if engine.instructions and not loads else ""
    return Workspace(
        project.path,
        project.root,
        place.access,
        loads,
        instructions.briefing(told, folder, hint),
        place.plan,
        reads_instructions=reads,
        deny_rules=project.rules[provider].of_project,
        git_guard=git_filters.guard(project.path, environment) if engine.runs_git_filters else None,
    )


def read_file(project: Project, name: str, limit: int) -> bytes:
    """Up to `limit` + 1 bytes of a file that the user picked."""
    file = Path(project.path, name)
    if not _is_inside(file, Path(project.path)):
        raise Refusal("bad_request", "The project has no file {name} that can be read.", name=name)
    if any(rules.forbids_reading(file) for rules in project.rules.values()):
        raise Refusal(  # Whichever engine denies it, since an attachment crosses a switch.
            "bad_request",
            "An engine's settings deny reading {name}, so it cannot be attached.",
            name=name,
        )
    with file.open("rb") as opened:
        return opened.read(limit + 1)


def list_folders(path: str) -> dict[str, object]:
    folder = Path(locate(path))
    names = [entry.name for entry in folder.iterdir() if os.path.isdir(entry)]  # noqa: PTH112
    return {
        "path": str(folder),
        "parent": None if folder == folder.parent else str(folder.parent),
        "folders": sorted((n for n in names if _listable(n)), key=str.casefold),
    }


def _listable(name: str) -> bool:
    return name.isprintable() and not name.startswith(".")


def _is_inside(file: Path, folder: Path) -> bool:
    """A stranger's file may be a link to the user's keys."""
    return os.access(file, os.R_OK) and file.is_file() and file.resolve().is_relative_to(folder)
