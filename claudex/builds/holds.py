"""What must wait because someone is in the middle of it. A hold lapses, since a tab can vanish."""

import math

import trio

HOLD_SECONDS = 90  # A browser wakes a tab in the background once a minute.


class Holds:
    def __init__(self) -> None:
        self._until: dict[tuple[str, str], float] = {}

    def set(self, subject: str, holder: str, *, held: bool) -> None:
        self._until[subject, holder] = trio.current_time() + HOLD_SECONDS * held

    def subjects(self) -> frozenset[str]:
        now = trio.current_time()
        self._until = {key: until for key, until in self._until.items() if until > now}
        return frozenset(subject for subject, _ in self._until)

    @property
    def next_lapse(self) -> float:
        return min(self._until.values()) if self.subjects() else math.inf
