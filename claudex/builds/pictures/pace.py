"""Keeping within Openverse's limits, which it counts by address and so for all builds as one."""

import math
from collections import deque
from collections.abc import Awaitable, Callable

import trio

from claudex.builds.service_client import Answer
from claudex.protocol.failures import Refusal

PER_MINUTE = 18  # Of the 20 that it allows, as our clocks differ.

_TRIES = 3
_LONGEST_WAIT = 120  # A longer one can only be for the day's count.
_RECHECK_SECONDS = 3600  # When the day's count is spent, and it does not say until when.


class Pace:
    """For one of its counts."""

    def __init__(self, per_minute: int) -> None:
        self._sent: deque[float] = deque(maxlen=per_minute)
        self._held_until = self._spent_until = -math.inf
        self._turn = trio.StrictFIFOLock()

    async def send(self, request: Callable[[], Awaitable[Answer]]) -> Answer:
        """Waits for room, and again after a 429. Refuses while the day's count is spent."""
        for _ in range(_TRIES):
            await self._take_turn()
            if (answer := await request()).status != 429:
                break
            self._back_off(answer)
        return answer

    async def _take_turn(self) -> None:
        async with self._turn:
            while (now := trio.current_time()) >= self._spent_until:
                full = len(self._sent) == self._sent.maxlen
                if now >= (due := max(self._held_until, self._sent[0] + 60 if full else now)):
                    return self._sent.append(now)
                await trio.sleep_until(due)
        raise Refusal(
            "rate_limited",
            "Openverse's allowance for the day is used up at this address. "
            "Upload a picture, or search again later.",
        )

    def _back_off(self, answer: Answer) -> None:
        said = answer.headers.get("retry-after", "")
        seconds = min(float(said), 86_400) if said.isdecimal() else None
        left = answer.headers.get("x-ratelimit-available-anon_sustained")
        if left == "0" or (seconds or 0) > _LONGEST_WAIT:
            self._spent_until = trio.current_time() + (seconds or _RECHECK_SECONDS)
        else:
            self._held_until = trio.current_time() + (60 if seconds is None else seconds)


class Paces:
    """Thumbnails have a count of their own, which is far larger."""

    def __init__(self) -> None:
        self.searches = Pace(PER_MINUTE)
        self.files = Pace(3 * PER_MINUTE)
