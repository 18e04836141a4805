"""Keeping the one stream to a sandbox's agent alive: attach, notice a drop, reattach, give up."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import trio

from claudex.net.server import Accept
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure
from claudex.sandbox.e2b.multiplexer import Multiplexer
from claudex.sandbox.e2b.remote import Remote, stopped
from claudex.sandbox.e2b.wire import Kind, ReliableStream
from claudex.sandbox.meter import Meter, Reading

Service = Callable[[Accept], Awaitable[None]]

QUIET_SECONDS = 10  # Then the agent is pinged. Twice as long again, and the stream is dead.
REATTACH_SECONDS = 60  # For reattaching.
_FIRST_BACKOFF, _MAX_BACKOFF = 0.05, 5
_QUIT_SECONDS = 2

log = logging.getLogger(__name__)


def paused() -> Refusal:
    return Refusal("conflict", "The sandbox at E2B is paused. Continue to resume it.")


def unresponsive() -> Refusal:
    return Refusal("unavailable", "The sandbox at E2B stopped answering. Continue to try again.")


class Link:
    """It starts at once, and keeps `meter` up to date until it is closed or lost."""

    def __init__(self, remote: Remote, meter: Meter) -> None:
        self.mux = Multiplexer(self._send)
        self._remote, self._meter = remote, meter
        self._stream = ReliableStream()
        self._pid: int | None = None
        self._closing = False
        self._scope = trio.CancelScope()
        self._due, self._received = trio.Event(), trio.Event()
        self._settled, self._done = trio.Event(), trio.Event()
        meter.set(Reading("starting", remote.sandbox_id))
        # In no caller's nursery: a build that is being cancelled saves its work over the link.
        trio.lowlevel.spawn_system_task(self._run)

    async def ready(self) -> None:
        await self._settled.wait()
        self.mux.check()

    @contextmanager
    def serving(self, port: int, service: Service) -> Iterator[None]:
        async def serve(scope: trio.CancelScope) -> None:
            with scope, self.mux.listen(port) as accept:
                await service(accept)

        self.mux.check()
        self._nursery.start_soon(serve, scope := trio.CancelScope())
        try:
            yield
        finally:
            scope.cancel()

    async def close(self) -> None:
        """End the agent and its processes. Afterwards no call is under way that resumes it."""
        self._closing = True
        if self._meter.reading.state == "running":
            self._send(Kind.QUIT, 0, b"")
            with trio.move_on_after(_QUIT_SECONDS):
                await self._done.wait()
        self._scope.cancel()
        await self._done.wait()

    async def _run(self) -> None:
        problem = paused().failure
        try:
            with self._scope:
                async with trio.open_nursery() as self._nursery:
                    await self._remote.open()
                    self._nursery.start_soon(self._renew)
                    try:
                        await self._stay_attached()
                    except Refusal as refusal:
                        self._end(refusal.failure)  # Now, so that nobody starts a service here.
                        self._scope.cancel()
        except* Refusal as refusals:
            problem = Refusal.first_of(refusals).failure
        except* Exception:
            log.exception("The link to an E2B sandbox failed")
            problem = stopped("Claudex's log says why").failure
        finally:
            self._end(problem)
            self._done.set()

    def _end(self, problem: Failure) -> None:
        if not self.mux.problem:
            self.mux.abort(paused().failure if self._closing else problem)
            self._settled.set()
            if not self._closing:
                self._meter.set(Reading("lost", self._remote.sandbox_id, problem))

    async def _stay_attached(self) -> None:
        lines, backoff, give_up_at = 0, _FIRST_BACKOFF, -1.0
        while True:
            try:
                if self._pid is not None:
                    await self._remote.wake()
                await self._attach()
            except* Refusal as refusals:
                refusal = Refusal.first_of(refusals)
            if self._stream.lines_received > lines:
                lines, backoff = self._stream.lines_received, _FIRST_BACKOFF
                give_up_at = trio.current_time() + REATTACH_SECONDS
            if self._closing or refusal.kind != "unavailable" or trio.current_time() > give_up_at:
                raise refusal
            self._meter.set(Reading("reconnecting", self._remote.sandbox_id))
            await trio.sleep(backoff)
            backoff = min(2 * backoff, _MAX_BACKOFF)

    async def _attach(self) -> None:
        """One attachment, which ends with a Refusal."""

        def attached(pid: int) -> None:
            if not nursery.cancel_scope.cancel_called:
                self._pid = pid
                self._restart()
                nursery.start_soon(self._send_lines, pid)

        def on_output(text: str) -> None:
            trio.from_thread.check_cancelled()  # Nothing else can end the SDK's wait.
            trio.from_thread.run_sync(self._receive, text)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_alive)
            await self._remote.follow(
                self._pid, lambda pid: trio.from_thread.run_sync(attached, pid), on_output
            )

    async def _send_lines(self, pid: int) -> None:
        """A line is one request, and carries whatever has gathered during the one before."""
        while True:
            await self._due.wait()
            self._due = trio.Event()
            while self._stream.due:
                await self._remote.send(pid, self._stream.line())

    async def _keep_alive(self) -> None:
        """A connection can die silently, as when a laptop changes its network."""
        silences = 0
        while silences < 3:
            self._received = trio.Event()
            with trio.move_on_after(QUIET_SECONDS):
                await self._received.wait()
            if self._received.is_set():
                silences = 0
                await trio.sleep(QUIET_SECONDS / 10)
            else:
                silences += 1
                self._restart()
        raise unresponsive()

    async def _renew(self) -> None:
        """If the gateway dies, nobody puts off the timeout, and E2B pauses the sandbox."""
        while True:
            await trio.sleep(self._remote.timeout / 3)
            if self._meter.reading.state == "running":  # Reattaching renews it too.
                with suppress(Refusal):  # If it pauses for want of this, its stream drops.
                    await self._remote.renew()

    def _receive(self, text: str) -> None:
        if self.mux.problem:
            return
        before = self._stream.lines_received
        try:
            for frame in self._stream.feed(text.encode()):
                self.mux.receive(frame)
            if self._stream.overflowing:
                raise ValueError("it acknowledges nothing")
        except ValueError as error:
            self._end(stopped(error).failure)
            self._scope.cancel()
            return
        if self._stream.lines_received > before and not self._closing:
            self._meter.set(Reading("running", self._remote.sandbox_id))
            self._received.set()
            self._settled.set()
        self._due.set()

    def _send(self, kind: Kind, channel: int, payload: bytes | int) -> None:
        self._stream.put(kind, channel, payload)
        self._due.set()

    def _restart(self) -> None:
        self._stream.restart()
        self._due.set()
