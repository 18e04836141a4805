"""Keeps the snapshots in step with the history: after a crash, and as chats go and turns age."""

import logging

import trio

from claudex.actors.services import Services
from claudex.projects.snapshots import progress, pruning, record
from claudex.projects.snapshots.access import StoreAccess
from claudex.projects.snapshots.undo import JOURNAL, Journal, roll_back
from claudex.protocol.failures import Refusal
from claudex.store import changes

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1  # So that a quick next turn does not find the store being packed.
_DAY_SECONDS = 86_400


async def recover(services: Services) -> None:
    """Before any chat runs: give cut turns their changes, and take back half an Undo."""
    for access in services.snapshots.stores():
        try:
            await _recover(services, access)
        except Refusal as refusal:
            log.warning("Snapshots in %s were not recovered: %s", access.store.path, refusal)


async def run(services: Services) -> None:
    while True:
        await trio.sleep(_PAUSE_SECONDS)
        for access in services.snapshots.stores():
            try:
                if not await _prune(services, access):
                    services.snapshots.mark_untidy()
            except Refusal as refusal:
                log.warning("Snapshots in %s were not pruned: %s", access.store.path, refusal)
        with trio.move_on_after(_DAY_SECONDS):
            await services.snapshots.until_untidy()


async def _recover(services: Services, access: StoreAccess) -> None:
    store, history = access.store, services.history
    if journal := await access.run(store.load, JOURNAL, Journal):
        stored = await history.ask(changes.find_changes, journal.turn_id)
        if stored and stored.undone != journal.undone:
            await access.run(roll_back, store, journal)
        await access.run(store.remove, JOURNAL)
    for turn_id in store.names("running"):
        if found := await services.snapshots.recover(access, turn_id):
            await history.ask(changes.put_recovered, turn_id, found)
        await access.run(progress.forget, store, turn_id)


async def _prune(services: Services, access: StoreAccess) -> bool:
    """False if a turn needed the store, so that it must be tried again."""
    store, history = access.store, services.history
    if record.is_format_1(store):
        await _upgrade(services, access)
    deleted = await history.ask(changes.find_deleted, await access.run(pruning.turn_ids, store))
    expired = await access.run(pruning.expired, store)
    for turn_id in expired:
        await history.ask(changes.expire, turn_id)
    return await access.run_if_idle(pruning.prune, store, deleted | expired)


async def _upgrade(services: Services, access: StoreAccess) -> None:
    """Give each of format 1's turns its record. After that, the whole trees can go."""
    for turn in await services.history.browse(changes.read_snapshotted):
        if turn.project and services.snapshots.store_of(turn.project) is access:
            await services.snapshots.record(turn)
    await access.run(record.end_format_1, access.store)
