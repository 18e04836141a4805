"""The moment at which no chat is busy."""

import trio

from claudex.actors.activity import QUIET_SECONDS, Activity, ActivityActor


async def test_quiet_is_told_once_and_only_when_every_chat_has_rested(clock, nursery):
    told = []
    actor = ActivityActor(lambda: told.append(trio.current_time()))
    nursery.start_soon(actor.run)
    for chat, busy, seconds in [
        ("a", True, 0),
        ("b", True, 0),
        ("a", False, 10),
        ("b", False, QUIET_SECONDS / 2),
        ("b", True, 10),
    ]:
        await actor.update(chat, Activity(busy))
        await trio.sleep(seconds)
    assert told == []
    await actor.update("b", Activity())
    ended = trio.current_time()
    await trio.sleep(10)
    assert told == [ended + QUIET_SECONDS]
