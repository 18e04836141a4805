"""Running git. It is given nothing of the user's environment or configuration unless asked."""

import io
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import trio

from claudex.protocol.failures import Refusal, os_errors, storage_errors

DIFF_PAGE_BYTES = 2_000_000
CHUNK_BYTES = 1 << 19

Environment = Mapping[str, str | bytes]


class Git(msgspec.Struct, frozen=True):
    """Git in one folder. It blocks, so it is for a worker thread, whose cancellation it heeds."""

    folder: bytes | Path
    environment: Environment
    patience: float = 120  # Seconds without output.

    @contextmanager
    def start(
        self, *args: str | bytes, stdin: bytes = b"", worst: int = 0
    ) -> Iterator[io.BufferedReader]:
        """Its output, as it comes. Reaching the end raises if its status is above `worst`."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(stdin)
            given.seek(0)
            with os_errors("conflict", "Git could not be run: {cause}."):
                process = subprocess.Popen(
                    [shutil.which("git") or "git", *args],
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    cwd=self.folder,
                    env=self.environment,
                    start_new_session=True,  # Ctrl-C must not cut an Undo in half.
                )
            with process:
                try:
                    yield io.BufferedReader(_Output(process, errors, worst, self.patience))
                finally:
                    if process.poll() is None:
                        with suppress(OSError):
                            os.killpg(process.pid, signal.SIGKILL)

    def __call__(self, *args: str | bytes, stdin: bytes = b"", worst: int = 0) -> bytes:
        with self.start(*args, stdin=stdin, worst=worst) as output:
            return output.read()

    def records(self, *args: str | bytes, stdin: bytes = b"", worst: int = 0) -> Iterator[bytes]:
        """The output of a command that was given `-z`."""
        with self.start(*args, stdin=stdin, worst=worst) as output:
            yield from records(output)

    def chunks(self, *args: str | bytes) -> Generator[bytes, None, None]:
        with self.start(*args) as output:
            yield from iter(lambda: output.read(CHUNK_BYTES), b"")

    def using(self, **variables: str | bytes) -> "Git":
        return Git(self.folder, {**self.environment, **variables}, self.patience)


class _Output(io.RawIOBase):
    def __init__(
        self, process: subprocess.Popen[bytes], errors: IO[bytes], worst: int, patience: float
    ) -> None:
        assert process.stdout
        self._process, self._errors, self._worst, self._patience = process, errors, worst, patience
        self._pipe = process.stdout.fileno()
        self._poll = select.poll()
        self._poll.register(self._pipe)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        deadline = time.monotonic() + self._patience
        check_cancelled()
        while not self._poll.poll(50):
            check_cancelled()
            if time.monotonic() > deadline:
                raise Refusal("conflict", "Git took too long to answer.")
        size = os.readv(self._pipe, [buffer])
        if not size and not 0 <= self._process.wait() <= self._worst:
            self._errors.seek(0)
            raise _failed(self._errors.read(4096))
        return size


def check_cancelled() -> None:
    with suppress(RuntimeError):  # Not in one of trio's threads.
        trio.from_thread.check_cancelled()


def batches(output: IO[bytes]) -> Iterator[list[bytes]]:
    """NUL-terminated records, some thousands at a time."""
    rest = b""
    while chunk := output.read(CHUNK_BYTES):
        *batch, rest = (rest + chunk).split(b"\0")
        yield batch


def records(output: IO[bytes]) -> Iterator[bytes]:
    return chain.from_iterable(batches(output))


def joined(paths: Iterable[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in paths)


def literal(path: bytes) -> bytes:
    """As a pathspec, in which `*` and the like then mean only themselves."""
    return b":(literal)" + path


def diff_page(diff: Iterable[bytes], offset: int) -> dict[str, object]:
    """As the API gives it. Reading stops where the page ends, at the end of a line if it can."""
    page, skip = bytearray(), offset
    for chunk in diff:
        page += chunk[skip:]
        skip = max(0, skip - len(chunk))
        if len(page) > DIFF_PAGE_BYTES:
            end = page.rfind(b"\n", 0, DIFF_PAGE_BYTES) + 1 or DIFF_PAGE_BYTES
            text = page[:end].decode(errors="replace")
            return {"diff": text, "truncated": True, "next": offset + end}
    return {"diff": page.decode(errors="replace"), "truncated": False}


def is_installed() -> bool:
    return shutil.which("git") is not None


def bare_environment() -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "LC_ALL": "C",
    }


def lay_out(directory: Path) -> None:
    """Make the least that git takes for a git directory."""
    for name in ("objects/info", "refs", "info"):
        (directory / name).mkdir(parents=True, exist_ok=True)
    head = directory / "HEAD"
    if not head.exists() or not head.stat().st_size:  # A full disk leaves it empty.
        head.write_text("ref: refs/heads/main\n")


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
    with os_errors("conflict", "Git could not be run: {cause}."):
        done = await trio.run_process(
            ["git", *args],
            stdin=stdin,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
            cwd=directory,
            env=bare_environment() | {"GIT_DIR": str(directory)},
            start_new_session=True,
        )
    if done.returncode:
        raise _failed(done.stderr)
    return done.stdout


def _failed(stderr: bytes) -> Refusal:
    cause = stderr.decode(errors="replace")
    return Refusal("conflict", "Git could not be run: {cause}.", cause=cause)
