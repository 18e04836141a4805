"""When a build has been idle for long enough that its sandbox should pause."""

import math

import trio


class IdleTimer:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._busy = False
        self._due_at = math.inf
        self._waiting = trio.CancelScope()

    @property
    def due(self) -> bool:
        return not self._busy and self._due_at <= trio.current_time()

    def restart(self) -> None:
        self._due_at = trio.current_time() + self._idle_seconds
        self._waiting.deadline = math.inf if self._busy else self._due_at

    def set_busy(self, busy: bool) -> None:
        """Idleness counts from the end of the work."""
        if busy != self._busy:
            self._busy = busy
            self.restart()

    async def wait(self) -> None:
        """Returns once for each time that it falls due."""
        upcoming = not self._busy and self._due_at > trio.current_time()
        with trio.move_on_at(self._due_at if upcoming else math.inf) as self._waiting:
            await trio.sleep_forever()
