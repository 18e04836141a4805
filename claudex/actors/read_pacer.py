"""When several engines stream at once, their output is read together, 30 times a second.

Waking up costs more than the work that follows, so ten chats cost little more than one. A chat
that streams alone is never held back, and neither is any reply's first text.
"""

import math

import trio

INTERVAL_SECONDS = 1 / 30
_RECENT_SECONDS = 4 * INTERVAL_SECONDS


class ReadPacer:
    def __init__(self) -> None:
        self._latest: object = None
        self._latest_at = self._paced_until = -math.inf

    async def pace(self, reader: object) -> None:
        """For a reader that has just passed on a piece of a stream."""
        now = trio.current_time()
        if reader is not self._latest and 0 < now - self._latest_at < _RECENT_SECONDS:
            self._paced_until = now + _RECENT_SECONDS
        self._latest, self._latest_at = reader, now
        if now < self._paced_until:
            await trio.sleep_until((now // INTERVAL_SECONDS + 1) * INTERVAL_SECONDS)
