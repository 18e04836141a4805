"""When a build has been idle for long enough that its sandbox should pause."""

import math

import trio


class Rest:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._busy = False
        self._at = math.inf
        self._waiting = trio.CancelScope()

    @property
    def due(self) -> bool:
        return not self._busy and self._at <= trio.current_time()

    def put_off(self) -> None:
        self._at = trio.current_time() + self._idle_seconds
        self._waiting.deadline = math.inf if self._busy else self._at

    def mark(self, *, busy: bool) -> None:
        """Idleness counts from the end of the work."""
        if busy != self._busy:
            self._busy = busy
            self.put_off()

    async def wait(self) -> None:
        """Returns once for each time that it falls due."""
        upcoming = not self._busy and self._at > trio.current_time()
        with trio.move_on_at(self._at if upcoming else math.inf) as self._waiting:
            await trio.sleep_forever()
