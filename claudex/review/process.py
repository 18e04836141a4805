"""Running git or a forge's program as the user would, except that nothing can ask a question."""

import os
import re
import signal
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
import trio
from msgspec.structs import replace

from claudex.protocol.failures import Refusal, explained, os_errors
from claudex.protocol.records import Failure
from claudex.protocol.text import both_ends

LIMIT_MINUTES = 30  # A hook may run a whole test suite.

_TERM_SECONDS = 3  # For git to take back its locks.
_SHOWN = 20_000
_DROPPED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GPG_TTY")
# With a session of its own it has no terminal to ask on. These close the other ways.
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # Git then passes over `core.askPass` and SSH_ASKPASS too.
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": ":",
    "GH_PROMPT_DISABLED": "1",
    "GLAB_NO_PROMPT": "1",
    "NO_COLOR": "1",
    "LANGUAGE": "en",  # For `_ASKED` to match, without changing the encoding that hooks see.
}
_ASKED = re.compile(
    r"terminal prompts disabled|could not read (Username|Password)|Authentication failed for"
    r"|Permission denied \([\w,-]+\)|Host key verification failed"
    r"|gpg failed to sign|incorrect passphrase"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")


class Done(msgspec.Struct, frozen=True):
    status: int
    output: bytes
    errors: bytes

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()

    @property
    def names(self) -> list[bytes]:
        """The output of a command that was given `-z`."""
        return self.output.split(b"\0")[:-1]

    @property
    def words(self) -> str:
        said = (self.output + self.errors).decode(errors="replace").strip()
        return both_ends(_PASSWORD_IN_URL.sub("", _COLOUR.sub("", said)), _SHOWN)

    @property
    def unwrapped(self) -> str:
        """On one line, since a program may break its errors anywhere."""
        return " ".join(self.words.split())

    def refusal(self, advice: Failure) -> Refusal:
        if _ASKED.search(self.words):
            advice = Failure.of(
                "password",
                "Git needs a password, a passphrase or a host key, and cannot ask for one here. "
                "Set up a credential helper or an agent, try once in a terminal, then try again.",
            )
        return refusal(advice, self.words)


def refusal(advice: Failure, words: str) -> Refusal:
    """With another program's own words, which `detail` holds line for line."""
    return Refusal("conflict", replace(explained(advice, words, None), detail=words))


class Shell(msgspec.Struct, frozen=True):
    folder: Path
    environment: Mapping[str, str]

    def within(self, folder: Path) -> "Shell":
        return Shell(folder, self.environment)

    async def git(self, *args: str | bytes, stdin: bytes = b"") -> Done:
        return await self.run("git", "-c", "credential.interactive=false", *args, stdin=stdin)

    async def ask(self, *args: str | bytes, stdin: bytes = b"") -> Done:
        """Git, for a step that is not expected to fail."""
        done = await self.git(*args, stdin=stdin)
        if done.status:
            raise done.refusal(Failure.of("git", "Git could not do that."))
        return done

    async def has(self, name: str) -> bool:
        return not (await self.git("rev-parse", "--quiet", "--verify", name)).status

    async def run(self, *argv: str | bytes, stdin: bytes = b"") -> Done:
        """It writes to files and not pipes, so that if Claudex dies it still finishes its step."""
        kept = {name: text for name, text in self.environment.items() if name not in _DROPPED}
        with (
            os_errors("conflict", "{program} could not be run: {cause}.", program=argv[0]),
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            given.write(stdin)
            given.seek(0)
            process = await trio.lowlevel.open_process(
                argv,
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=self.folder,
                env=kept | _UNATTENDED,
                start_new_session=True,
            )
            in_time = await _wait(process)
            done = Done(process.returncode or 0, _all_of(output), _all_of(errors))
        if not in_time:
            late = Failure.of("git", "It was ended after {count} minutes.", count=LIMIT_MINUTES)
            raise done.refusal(late)
        return done


async def _wait(process: trio.Process) -> bool:
    try:
        with trio.move_on_after(60 * LIMIT_MINUTES) as limit:
            await process.wait()
    finally:
        for number in (signal.SIGTERM, signal.SIGKILL) if process.poll() is None else ():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, number)
            with trio.move_on_after(_TERM_SECONDS, shield=True):
                await process.wait()
    return not limit.cancelled_caught


def _all_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()
