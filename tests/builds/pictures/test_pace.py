"""Openverse's limits, on a mock clock."""

import pytest
import trio

from claudex.builds.pictures.pace import Paces
from claudex.builds.service_client import Answer
from claudex.protocol.failures import Refusal


class Throttle:
    """As Openverse counts anonymous searches: 20 in any minute, and 200 in any day."""

    def __init__(self, used=0):
        self.times = [trio.current_time()] * used
        self.refused = 0

    async def __call__(self):
        now = trio.current_time()
        for limit, window in ((200, 86_400), (20, 60)):
            if len(recent := [time for time in self.times if time > now - window]) >= limit:
                self.refused += 1
                left = {"x-ratelimit-available-anon_sustained": str(200 - len(self.times))}
                return Answer(429, b"", left | {"retry-after": f"{recent[0] + window - now:.0f}"})
        self.times.append(now)
        return Answer(200, b"", {})


async def test_many_builds_at_once_are_never_throttled(autojump_clock):
    pace, service = Paces().searches, Throttle()
    async with trio.open_nursery() as nursery:
        for _ in range(60):
            nursery.start_soon(pace.send, service)
    assert (len(service.times), service.refused, service.times[10]) == (60, 0, service.times[0])


async def test_it_waits_out_what_another_program_used_up(autojump_clock):
    pace, service = Paces().searches, Throttle(used=20)
    assert [(await pace.send(service)).status for _ in range(3)] == [200] * 3
    assert service.refused == 1


async def test_a_spent_day_is_said_at_once_and_asked_no_more_until_it_ends(autojump_clock):
    pace, service = Paces().searches, Throttle(used=200)
    for _ in range(3):
        with trio.fail_after(1), pytest.raises(Refusal, match="allowance for the day"):
            await pace.send(service)
    assert service.refused == 1
    await trio.sleep(86_400)
    assert (await pace.send(service)).status == 200
