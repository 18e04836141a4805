"""When several engines stream at once, their output is read together, on a shared beat.

Waking up costs more than the work that follows, so the beat slows as streams are added. A chat
that streams alone is never held back, and neither is any reply's first text.
"""

import math
import selectors

import trio

SECONDS_PER_STREAM = 0.0004
SLOWEST_SECONDS = 1 / 30
_RECENT_SECONDS = 0.2


class ReadPacer:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._pipes: selectors.BaseSelector | None = None  # Those that wait, while there is a beat.
        self._streams: dict[int, float] = {}  # When each pipe last gave a piece of a stream.
        self._waiting: dict[int, trio.Event] = {}
        self._forget_at = -math.inf

    async def pace(self, pipe: int) -> None:
        """After a piece of a stream. In a crowd, this waits for a beat at which there is more."""
        self._streams[pipe] = trio.current_time()
        self._forget_silent()
        if len(self._streams) < 2:
            return
        if self._pipes is None:
            self._pipes = selectors.DefaultSelector()
            self._nursery.start_soon(self._beat, self._pipes)
        self._pipes.register(pipe, selectors.EVENT_READ)
        self._waiting[pipe] = released = trio.Event()
        try:
            await released.wait()
        finally:
            self.release(pipe)

    def release(self, pipe: int) -> None:
        if self._pipes and pipe in self._waiting:
            self._pipes.unregister(pipe)
            self._waiting.pop(pipe).set()

    async def _beat(self, pipes: selectors.BaseSelector) -> None:
        with pipes:
            try:
                while len(self._streams) > 1:
                    await trio.sleep(min(len(self._streams) * SECONDS_PER_STREAM, SLOWEST_SECONDS))
                    for key, _ in pipes.select(0):
                        self.release(key.fd)
                    self._forget_silent()
            finally:
                for pipe in list(self._waiting):
                    self.release(pipe)
                self._pipes = None

    def _forget_silent(self) -> None:
        if (now := trio.current_time()) >= self._forget_at:
            recent = now - _RECENT_SECONDS
            self._streams = {pipe: at for pipe, at in self._streams.items() if at > recent}
            self._forget_at = now + _RECENT_SECONDS
