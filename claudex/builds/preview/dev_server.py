"""Keeping a template's dev server running in a sandbox."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import h11
import trio

from claudex.builds import error_text
from claudex.builds.preview.server import LIMITS
from claudex.net.connection import PEER_ERRORS, Connection
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import Sandbox, Served
from claudex.sandbox.commands import keep_tail

_FIRST_BACKOFF = 0.1
_MAX_BACKOFF = 8
_HEALTHY_SECONDS = 10
_START_SECONDS = 60
_PROBE_SECONDS = 0.02
_STDERR_KEPT = 8_000

_HERE = Path(__file__).parent
_STATIC_SERVER = (_HERE / "static_server.py").read_bytes()
_EXIT_ON_INSTALL = (_HERE / "exit_on_install.cjs").read_bytes()
# Vite writes its caches in the nearest node_modules, and the shared one is read-only.
_VITE = """
mkdir -p node_modules
export PATH="$PWD/node_modules/.bin:$PATH" NODE_OPTIONS="--require \\"$0\\""
exec vite --host 127.0.0.1 --port "$PORT" --strictPort --logLevel error
"""

log = logging.getLogger(__name__)


@dataclass(eq=False)
class DevServer:
    """`changed` is called when `served` or `fault` does, `edited` when a static site's files do.

    `edited` is told whether only style sheets changed.
    """

    sandbox: Sandbox
    template: str
    _changed: Callable[[], None]
    _edited: Callable[[bool], None]

    def __post_init__(self) -> None:
        self.served: Served | None = None  # While it answers.
        self.fault: list[str] = []  # Why it would not start, until it does.
        self._backoff = trio.CancelScope()

    def retry_now(self) -> None:
        """If it is waiting to try again, try now."""
        self._backoff.cancel()

    async def run(self) -> None:
        backoff = _FIRST_BACKOFF
        while True:
            began = trio.current_time()
            try:
                cause = await self._run_once()
            except* (OSError, Refusal) as errors:
                cause = str(errors.exceptions[0])
            if cause is not None:
                fault = f"The preview's server could not start. {cause}"
                self.fault = error_text.stable([fault], self.sandbox.workspace)
                self._changed()
            if trio.current_time() - began > _HEALTHY_SECONDS:
                backoff = _FIRST_BACKOFF
            with trio.move_on_after(backoff) as self._backoff:
                await trio.sleep_forever()
            backoff = min(2 * backoff, _MAX_BACKOFF)

    async def _run_once(self) -> str | None:
        """Returns its stderr if it never answered. Dying later is not the page's fault."""
        stderr = bytearray()
        async with self.sandbox.serve(await self._spawn()) as served:
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._wait_until_ready, served, nursery.cancel_scope)
                    nursery.start_soon(self._watch_edits, served.process.stdout)
                    nursery.start_soon(keep_tail, served.process.stderr, stderr, _STDERR_KEPT)
                    await served.process.wait()
                    nursery.cancel_scope.relative_deadline = 0.1  # For the rest of its output.
            finally:
                answered, self.served = self.served, None
        if not answered:
            return stderr.decode(errors="replace")
        log.info("A dev server ended: %s", stderr.decode(errors="replace"))
        self._changed()
        return None

    async def _spawn(self) -> Spawn:
        sandbox = self.sandbox
        if self.template == "static":
            script = await sandbox.provide("static_server.py", _STATIC_SERVER)
            return Spawn((sandbox.python, "-I", script), sandbox.workspace)
        script = await sandbox.provide("exit_on_install.cjs", _EXIT_ON_INSTALL)
        return Spawn(("sh", "-c", _VITE, script), sandbox.workspace, {"NO_COLOR": "1"})

    async def _wait_until_ready(self, served: Served, attempt: trio.CancelScope) -> None:
        with trio.move_on_after(_START_SECONDS):
            while not await _answers(served):  # noqa: ASYNC110 - It has no way to tell us.
                await trio.sleep(_PROBE_SECONDS)
            self.served, self.fault = served, []
            self._changed()
            return
        attempt.cancel()

    async def _watch_edits(self, stdout: trio.abc.ReceiveStream) -> None:
        """See static_server.py for what it writes. Vite tells its pages by itself."""
        async for data in stdout:
            if self.template == "static":
                self._edited(not data.strip(b"s\n"))


async def _answers(served: Served) -> bool:
    with suppress(*PEER_ERRORS):
        async with await served.connect() as stream:
            connection = Connection(stream, h11.CLIENT, LIMITS)
            request = h11.Request(method="OPTIONS", target="/", headers=[("host", "localhost")])
            await connection.send(request, h11.EndOfMessage())
            return isinstance(await connection.receive(), h11.Response)
    return False
