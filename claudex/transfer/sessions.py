"""The sessions that the CLIs keep on disk: finding and describing them. It all blocks.

Nothing in this package opens their files for writing.
"""

import fnmatch
import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path

from claudex.engines.catalog import Engines
from claudex.engines.description import Reader
from claudex.engines.session_file import UUID, RowFile
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Provider, Record
from claudex.protocol.text import headline, well_formed

HEAD_BYTES = 500_000  # A CLI writes some 60 kB of its own before the first prompt.


class Session(Record, frozen=True):
    """One that is `hidden` was not started by the user, or has no prompt."""

    provider: Provider
    session_id: str
    path: str
    title: str
    project: str | None
    updated_at: float
    bytes: int
    hidden: bool


class Sessions:
    """The CLIs' folders, as the engines' environment names them."""

    def __init__(self, engines: Engines, environment: Mapping[str, str]) -> None:
        self._engines = Engines(engines.values())  # A thread must not see them change.
        self._environment = environment
        self._formats = {key: engine.sessions for key, engine in engines.items() if engine.sessions}
        self._titles = cache(lambda key: self._formats[key].titles(self._home(key)))

    def reads(self, provider: Provider) -> bool:
        return provider in self._formats

    def require(self, provider: Provider) -> None:
        if not self.reads(provider):
            name = self._engines[provider].name
            raise Refusal("conflict", "Claudex cannot read {name}'s sessions.", name=name)

    def heads(self, before: str | None = None) -> Iterator[tuple[str, Session]]:
        """Newest first, each with its position. A file is read only when it is reached."""
        for changed, session_id, provider, path in sorted(self._files(), reverse=True):
            position = f"{changed:020}.{session_id}.{provider}"
            if before is None or position < before:
                with suppress(Refusal):
                    yield position, self.describe(Path(path), HEAD_BYTES, provider)

    def find(self, provider: Provider, session_id: str, last_seen: str | None = None) -> Session:
        if path := self._current(provider).get(session_id) or last_seen:
            return self.describe(Path(path), provider=provider)
        raise Refusal(
            "not_found",
            "{name} has no session '{session}' in {folder}.",
            name=self._engines[provider].name,
            session=session_id,
            folder="its folder" if self._engines[provider].variables else self._home(provider),
        )

    def describe(self, path: Path, limit: int | None = None, provider: Provider = "") -> Session:
        """Read as far as the first prompt, or `limit` bytes.

        Of the engines that read its format it is `provider`'s, or else whose folder holds it.
        """

        def rank(key: Provider) -> tuple[bool, ...]:
            inside = path.is_relative_to(self._home(key))
            return not self._formats[key].has_header, key != provider, not inside

        formats = [(key, self._formats[key]) for key in sorted(self._formats, key=rank)]
        with read_errors(path):
            file, updated_at = RowFile(path, limit=limit), path.stat().st_mtime
            heads = ((key, head) for key, kind in formats if (head := kind.head(file)))
            provider, head = next(heads, ("", None))
        if not (head and isinstance(head.session_id, str) and UUID.fullmatch(head.session_id)):
            raise Refusal(
                "bad_request",
                "{path} is not a session file of any engine ({names}), in JSON Lines and UTF-8.",
                path=path,
                names=", ".join(map(self._engines.name_of, self._formats)),
            )
        folder, prompt = head.folder, head.prompt
        is_path = isinstance(folder, str) and re.fullmatch(r"/[^\0]*", folder)
        empty = not (prompt or head.inherits or file.size > (limit or file.size))
        title = head.title or self._titles(provider).get(head.session_id)
        return Session(
            provider,
            head.session_id,
            str(path),
            headline(title or (prompt.text if prompt else ""), 60),
            well_formed(str(folder)) if is_path else None,
            updated_at,
            file.size,
            head.hidden or empty,
        )

    def reader(self, session: Session) -> Reader:
        provider = session.provider
        with read_errors(session.path):
            engine, file = self._engines[provider].identity, RowFile(Path(session.path))
            return self._formats[provider].reader(engine, file, self._home(provider))

    def has_grown(self, provider: Provider, session_id: str, path: str, reached: int) -> bool:
        """Whether a message follows the byte `reached`. Just opening a session adds rows too."""
        with suppress(OSError):
            now = Path(self._current(provider).get(session_id) or path)
            same = str(now) == path and now.stat().st_size >= reached
            return any(
                map(self._formats[provider].is_message, RowFile(now, reached if same else 0))
            )
        return False

    def command(self, provider: Provider, session_id: str, folder: str | None) -> str:
        """The shell command that resumes a session."""
        words = [f"cd {shlex.quote(folder)} &&"] if folder else []
        engine, resume = self._engines[provider], self._formats[provider].resume
        if engine.identity.kind:
            resume = f"claudex engines run {provider} {resume.partition(' ')[2]}"
        elif home := self._environment.get(engine.home_variable):
            words.append(f"{engine.home_variable}={shlex.quote(home)}")
        return " ".join([*words, resume, shlex.quote(session_id)])

    def _home(self, provider: Provider) -> Path:
        return self._engines[provider].home(self._environment)

    def _files(self) -> Iterator[tuple[int, str, Provider, str]]:
        """When each session last changed, its id, its engine and its path."""
        # Two engines may keep their sessions in one folder. Those are listed under the first.
        homes = {(self._engines[key].kind, self._home(key)): key for key in reversed(self._formats)}
        for provider in homes.values():
            for session_id, path in self._current(provider).items():
                try:
                    yield os.stat(path).st_mtime_ns, session_id, provider, path  # noqa: PTH116
                except OSError:
                    continue

    def _current(self, provider: Provider) -> dict[str, str]:
        """By session. One that was rewound may have several files, and the last adds a newer id."""
        self.require(provider)
        current: dict[str, str] = {}
        for folder, names in _matching(self._home(provider), self._formats[provider].pattern):
            for found in filter(None, map(UUID.search, names)):
                path = folder + found.string
                other = current.setdefault(found[0], path)
                if other is not path:
                    current[found[0]] = max(path, other, key=_by_ids)
        return current


def _matching(home: Path, pattern: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder, which ends in a slash, with the names of its files that match.

    With thousands of files, a Path for each, or glob's two listings of a folder for `**`, would
    cost more than reading a page.
    """
    above, _, files = pattern.rpartition("/")
    is_file = re.compile(rf"(?!\.){fnmatch.translate(files)}").match
    folders = glob.glob(f"{glob.escape(str(home))}/{above.removesuffix('/**')}/")  # noqa: PTH207
    while folders:
        with suppress(OSError):
            listed = os.listdir(folder := folders.pop())  # noqa: PTH208
            yield folder, (names := list(filter(is_file, listed)))
            if above.endswith("/**") and len(names) < len(listed):
                folders += [f"{folder}{name}/" for name in {*listed} - {*names} if name[0] != "."]


def _by_ids(path: str) -> tuple[list[str], str]:
    return UUID.findall(path, path.rfind("/")), path


def read_errors(path: Path | str) -> AbstractContextManager[None]:
    return os_errors("not_found", "Cannot read {path}: {cause}.", path=path)
