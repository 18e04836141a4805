"""One build's machine at E2B: making it, finding it again, and the agent's command in it."""

import io
import math
import uuid
import zipfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from claudex.protocol.failures import Refusal
from claudex.protocol.text import headline
from claudex.sandbox.e2b import image, service
from claudex.sandbox.e2b.settings import E2BSettings

if TYPE_CHECKING:
    from e2b import Sandbox

_AGENT = f"{image.DATA}/agent.zip"


class Remote:
    """Its id is in a file, which is written empty before E2B is asked to make one.

    So if the answer is lost, the file says that there may be a machine, and its label finds it.
    """

    def __init__(self, folder: Path, settings: E2BSettings) -> None:
        self.timeout = math.ceil(settings.timeout_seconds)
        self._settings = settings
        self._options = service.options(settings)
        self._record = folder / "e2b-sandbox"
        self._label = {"claudex-build": folder.name}
        self._sandbox: Sandbox | None = None

    @property
    def sandbox_id(self) -> str | None:
        return self._sandbox.sandbox_id if self._sandbox else None

    async def open(self) -> None:
        """Resume the one on record, or make one, and put the agent in it."""
        await service.call(self._settings, self._open)
        write = self._running().files.write
        await self._call(partial(write, _AGENT, _agent(), image.USER, use_octet_stream=True))

    async def wake(self) -> None:
        """E2B pauses a machine that has run for as long as the account allows at a stretch."""
        if not await service.call(
            self._settings, partial(self._connect, self._running().sandbox_id)
        ):
            raise Refusal(
                "conflict",
                "The sandbox at E2B has gone. Your work is saved up to its last checkpoint, "
                "and will be put in a new one.",
            )

    async def follow(
        self, pid: int | None, attached: Callable[[int], None], on_output: Callable[[str], None]
    ) -> None:
        """Start the agent, or rejoin it. It calls back from a thread, and ends with a Refusal."""
        await self._call(_follow, self._running(), pid, attached, on_output)

    async def send(self, pid: int, line: bytes) -> None:
        await self._call(self._running().commands.send_stdin, pid, line)

    async def renew(self) -> None:
        await self._call(self._running().set_timeout, self.timeout)

    async def pause(self) -> None:
        def pause(sandbox: "Sandbox") -> None:
            from e2b import SandboxNotFoundException

            with suppress(SandboxNotFoundException):
                sandbox.pause()

        await self._call(pause, self._running())

    async def kill(self) -> None:
        def kill() -> None:
            from e2b import Sandbox

            for sandbox_id in self._known():
                Sandbox.kill(sandbox_id, **self._options)
            self._sandbox = None
            self._record.unlink(missing_ok=True)

        if self._record.exists():  # A build that never had one needs no key to be deleted.
            await service.call(self._settings, kill)

    async def _call(self, work: Callable[..., object], *arguments: object) -> None:
        """A call that a cancellation abandons."""
        await service.call(self._settings, partial(work, *arguments), abandon=True)

    def _running(self) -> "Sandbox":
        assert self._sandbox
        return self._sandbox

    def _open(self) -> None:
        if not any(map(self._connect, self._known())):
            self._store("")
            self._sandbox = self._create()
        self._store(self._running().sandbox_id)

    def _known(self) -> list[str]:
        from e2b import Sandbox, SandboxQuery

        if not self._record.exists():
            return []
        if stored := self._record.read_text().split():
            return stored
        labelled = Sandbox.list(SandboxQuery(metadata=self._label), **self._options)
        return [found.sandbox_id for found in labelled.next_items()]

    def _store(self, sandbox_id: str) -> None:
        if self._record.exists() and self._record.read_text() == sandbox_id:
            return
        try:
            self._record.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._record.write_text(sandbox_id)
        except OSError as error:
            raise Refusal(
                "storage",
                "The sandbox's id could not be saved: {cause}. Free some space, then continue.",
                cause=error.strerror,
            ) from error

    def _connect(self, sandbox_id: str) -> bool:
        from e2b import Sandbox, SandboxNotFoundException

        try:
            self._sandbox = Sandbox.connect(sandbox_id, self.timeout, **self._options)
        except SandboxNotFoundException:
            self._sandbox = None
        return self._sandbox is not None

    def _create(self) -> "Sandbox":
        from e2b import Sandbox, SandboxException

        try:
            return Sandbox.create(
                self._settings.template,
                self.timeout,
                metadata=self._label,
                allow_internet_access=False,
                network={"allow_public_traffic": False, "expose_localhost_ports": False},
                lifecycle={"on_timeout": "pause", "auto_resume": False},
                idempotency_key=str(uuid.uuid4()),  # The SDK repeats a request that seems to fail.
                **self._options,
            )
        except SandboxException as error:
            if error.status_code == 404:
                raise service.no_template(self._settings) from error
            raise


def _follow(
    sandbox: "Sandbox",
    pid: int | None,
    attached: Callable[[int], None],
    on_output: Callable[[str], None],
) -> None:
    from e2b import CommandExitException, NotFoundException

    stderr = deque[str](maxlen=4)
    with suppress(CommandExitException, NotFoundException):
        # Without timeout=0, E2B ends a command after 60 s.
        if pid is None:
            command = sandbox.commands.run(
                f"exec python3 -I -S {_AGENT}",
                background=True,
                envs={"PATH": image.PATH, "CLAUDEX_PROCESS": "agent"},
                user=image.USER,
                cwd="/",
                stdin=True,
                timeout=0,
                retain_output=False,
                shell=["/bin/sh", "-c"],
            )
        else:
            command = sandbox.commands.connect(pid, timeout=0, retain_output=False)
        try:
            attached(command.pid)
            command.wait(on_stdout=on_output, on_stderr=stderr.append)
        finally:
            command.disconnect()
    raise stopped(headline("".join(stderr)[-300:], 300) or "no output")


def stopped(cause: object) -> Refusal:
    return Refusal(
        "conflict",
        "Claudex's program in the E2B sandbox stopped. Continue to start it again. ({cause})",
        cause=cause,
    )


@cache
def _agent() -> bytes:
    """A zip that Python can run. It goes with each start, so no image holds an old one."""
    buffer, source = io.BytesIO(), resources.files("claudex.sandbox")
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", "from claudex.sandbox.e2b.agent import main\nmain()\n")
        for package in ("claudex", "claudex/sandbox", "claudex/sandbox/e2b"):
            archive.writestr(f"{package}/__init__.py", "")
        for name in ("environment.py", "e2b/agent.py", "e2b/wire.py"):
            archive.writestr(f"claudex/sandbox/{name}", source.joinpath(name).read_bytes())
    return buffer.getvalue()
