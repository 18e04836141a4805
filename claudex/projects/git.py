"""Git on a project, through a git directory of our own.

The user's repository, index and configuration are never written, and their configuration is never
read, so nothing in a stranger's folder can make it run a command.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import CompletedProcess

import trio

from claudex.projects.ignores import inherited
from claudex.protocol.failures import Refusal, os_errors, storage_errors

# A snapshot holds each file's bytes as they are, whatever .gitattributes says.
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding"


class Git:
    def __init__(self, directory: Path, project: str, ignores: Path, index: Path) -> None:
        self.project = project
        settings = {
            "core.quotePath": "false",
            "core.excludesFile": str(ignores),
        }
        self._flags = [flag for item in settings.items() for flag in ("-c", "=".join(item))]
        self.environment = {
            **_bare_environment(),
            "GIT_DIR": str(directory),
            "GIT_WORK_TREE": project,
            "GIT_INDEX_FILE": str(index),
        }

    def read_objects_from(self, folder: str) -> None:
        self.environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = folder

    async def attempt(self, *args: str, stdin: bytes = b"") -> CompletedProcess[bytes]:
        return await _run([*self._flags, *args], self.project, self.environment, stdin)

    async def __call__(self, *args: str, stdin: bytes = b"") -> bytes:
        return checked(await self.attempt(*args, stdin=stdin))

    async def paths(self, *args: str) -> list[bytes]:
        return (await self(*args, "-z")).split(b"\0")[:-1]


@asynccontextmanager
async def open_git(home: Path, project: str, root: str) -> AsyncIterator[Git]:
    """Each use gets a copy of the index, so two chats need no lock and a kill leaves none."""
    directory = home / hashlib.sha256(os.fsencode(project)).hexdigest()[:24]
    try:
        await create(directory, _ATTRIBUTES)
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            index, ignores = Path(scratch, "index"), Path(scratch, "ignores")
            await trio.Path(ignores).write_bytes(inherited(Path(project), Path(root)))
            with suppress(FileNotFoundError):
                shutil.copy2(directory / "index", index)  # With its time, which git compares.
            yield Git(directory, project, ignores, index)
            with suppress(FileNotFoundError):
                await trio.Path(index).replace(directory / "index")
    except OSError as error:
        raise Refusal("conflict", "Git could not be run: {cause}.", cause=error) from error


async def create(directory: Path, attributes: str) -> None:
    """Make a bare repository unless it is there. Its `attributes` outrank any file's."""
    file = trio.Path(directory, "info/attributes")
    with storage_errors(directory):
        if await file.exists() and await file.read_text():  # A full disk leaves it empty.
            return
        await file.parent.mkdir(parents=True, exist_ok=True)
        await in_bare(
            directory, ["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]
        )
        await file.write_text(f"{attributes}\n")


async def in_bare(directory: Path, args: Sequence[str], stdin: bytes = b"") -> bytes:
    environment = _bare_environment() | {"GIT_DIR": str(directory)}
    with os_errors("conflict", "Git could not be run: {cause}."):
        return checked(await _run(args, str(directory), environment, stdin))


async def last_commit(project: str) -> tuple[str, str]:
    """The project's tree in the last commit of the user's repository, and where its objects are."""
    arguments = ["rev-parse", "--path-format=absolute", "--git-path", "objects", "--show-prefix"]
    done = await _run([*arguments, "--verify", "HEAD"], project, _bare_environment())
    if done.returncode:
        raise Refusal("conflict", "This folder is not in a git repository that has a commit.")
    objects, prefix, commit = os.fsdecode(done.stdout).split("\n")[:3]
    return f"{commit}:{prefix}", objects


def checked(done: CompletedProcess[bytes], worst: int = 0) -> bytes:
    if not 0 <= done.returncode <= worst:
        cause = done.stderr.decode(errors="replace")
        raise Refusal("conflict", "Git could not be run: {cause}.", cause=cause)
    return done.stdout


def _bare_environment() -> dict[str, str]:
    path = os.environ.get("PATH", os.defpath)
    return {
        "PATH": path,
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "LC_ALL": "C",
    }


async def _run(
    args: Sequence[str], cwd: str, environment: dict[str, str], stdin: bytes = b""
) -> CompletedProcess[bytes]:
    return await trio.run_process(
        ["git", *args],
        stdin=stdin,
        capture_stdout=True,
        capture_stderr=True,
        check=False,
        cwd=cwd,
        env=environment,
        start_new_session=True,  # Ctrl-C must not cut an Undo in half.
    )
