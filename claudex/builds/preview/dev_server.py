"""Keeping a template's dev server running in a sandbox."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import h11
import trio

from claudex.builds import error_text
from claudex.builds.preview.server import GONE, Wire
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import Sandbox, Served

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 8
_HEALTHY_SECONDS = 10
_START_SECONDS = 60
_PROBE_SECONDS = 0.02
_LAST_WORDS = 8_000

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


class DevServer:
    """`changed` is called when `served` or `fault` does, `edited` when a static site's files do.

    `edited` is told whether only style sheets changed.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        template: str,
        changed: Callable[[], None],
        edited: Callable[[bool], None],
    ) -> None:
        self.sandbox = sandbox
        self.template = template
        self.served: Served | None = None  # While it answers.
        self.fault: list[str] = []  # Why it would not start, until it does.
        self._changed = changed
        self._edited = edited
        self._pause = trio.CancelScope()

    def hurry(self) -> None:
        """If it is waiting to try again, try now."""
        self._pause.cancel()

    async def run(self) -> None:
        pause = _FIRST_PAUSE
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
                pause = _FIRST_PAUSE
            with trio.move_on_after(pause) as self._pause:
                await trio.sleep_forever()
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _run_once(self) -> str | None:
        """Returns its last words if it never answered. Dying later is not the page's fault."""
        words = bytearray()
        async with self.sandbox.serve(await self._spawn()) as served:
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._await_answer, served, nursery.cancel_scope)
                    nursery.start_soon(self._hear_edits, served.process.stdout)
                    nursery.start_soon(_keep_last, served.process.stderr, words)
                    await served.process.wait()
                    nursery.cancel_scope.relative_deadline = 0.1  # For the rest of its output.
            finally:
                answered, self.served = self.served, None
        if not answered:
            return words.decode(errors="replace")
        log.info("A dev server ended: %s", words.decode(errors="replace"))
        self._changed()
        return None

    async def _spawn(self) -> Spawn:
        sandbox = self.sandbox
        if self.template == "static":
            script = await sandbox.provide("static_server.py", _STATIC_SERVER)
            return Spawn((sandbox.python, "-I", script), sandbox.workspace)
        script = await sandbox.provide("exit_on_install.cjs", _EXIT_ON_INSTALL)
        return Spawn(("sh", "-c", _VITE, script), sandbox.workspace, {"NO_COLOR": "1"})

    async def _await_answer(self, served: Served, attempt: trio.CancelScope) -> None:
        with trio.move_on_after(_START_SECONDS):
            while not await _answers(served):  # noqa: ASYNC110 - It has no way to tell us.
                await trio.sleep(_PROBE_SECONDS)
            self.served, self.fault = served, []
            self._changed()
            return
        attempt.cancel()

    async def _hear_edits(self, stdout: trio.abc.ReceiveStream) -> None:
        """See static_server.py for what it writes. Vite tells its pages by itself."""
        async for data in stdout:
            if self.template == "static":
                self._edited(not data.strip(b"s\n"))


async def _answers(served: Served) -> bool:
    with suppress(*GONE):
        async with await served.connect() as stream:
            wire = Wire(stream, h11.CLIENT)
            request = h11.Request(method="OPTIONS", target="/", headers=[("host", "localhost")])
            await wire.send(request, h11.EndOfMessage())
            return isinstance(await wire.receive(), h11.Response)
    return False


async def _keep_last(stream: trio.abc.ReceiveStream, words: bytearray) -> None:
    async for data in stream:
        words[:] = (words + data)[-_LAST_WORDS:]
