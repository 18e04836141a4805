"""Importing an exported chat. What the store already holds of it stays as it is."""

import secrets
from collections.abc import Iterator, Mapping

import trio
from msgspec.structs import replace

from claudex.actors.gateway import Gateway
from claudex.actors.services import Services
from claudex.attachments.intake import examine
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Words
from claudex.protocol.turns import Attachment, Chat, Upload
from claudex.store import rows
from claudex.store.attachments import put_upload
from claudex.store.queue import MAX_QUEUED
from claudex.transfer import store as stored
from claudex.transfer.formats.archive import Archive, capped_access
from claudex.transfer.progress import Ended, OnProgress, Progress, local_project


async def restore(gateway: Gateway, data: bytes | memoryview, send: OnProgress) -> Ended:
    services, history = gateway.services, gateway.services.history
    archive = await trio.to_thread.run_sync(Archive, data)
    if len(archive.queue(archive.chat)) > MAX_QUEUED:
        raise Refusal("too_large", "A queue holds at most 50 messages.")
    chat_id, warnings = await _chat_id(services, archive), list[Words]()
    async with gateway.chats.exclusive(chat_id):
        chat = await history.ask(rows.find_chat, chat_id) or await _new_chat(
            chat_id, archive, warnings
        )
        # Attachments go first, so that one which is refused leaves no half of a chat behind.
        records: dict[str, Attachment] = {}
        uploads = archive.uploads()
        while given := await trio.to_thread.run_sync(next, uploads, None):
            upload = await _checked_upload(services, given)
            await history.ask(put_upload, upload)
            records[upload.attachment.attachment_id] = upload.attachment
            await send(Progress(len(records), archive.items))
        batches, done, added = _batches(archive, records), len(records), 0
        while entries := await trio.to_thread.run_sync(next, batches, None):
            added += await history.ask(stored.merge, chat, entries)
            done += len(entries)
            await send(Progress(done, archive.items))
        queue = {}
        if added or not chat.head:  # Otherwise the file is outdated, and its queue may have gone.
            exported, queue = archive.chat, archive.queue(chat)
            updated_at = max(chat.updated_at, exported.updated_at)
            chat = replace(
                chat, head=exported.head, undecided=exported.undecided, updated_at=updated_at
            )
        if queued := await history.ask(stored.complete, chat, archive.summaries, queue):
            warnings.append(
                Words.of(
                    "queue",
                    "Queued messages came with it: {count}. They go after your next turn, "
                    "unless you remove them.",
                    count=queued,
                )
            )
    return Ended(chat_id, added, warnings)


async def _chat_id(services: Services, archive: Archive) -> str:
    """A chat is known by its turns, since two unrelated ones may have been given the same id."""
    chat_ids = await services.history.browse(stored.find_chats_of_turns, archive.turn_ids)
    if len(chat_ids) > 1:
        raise Refusal("conflict", "This file mixes turns of several chats. Nothing was imported.")
    if chat_ids:
        return chat_ids.pop()
    taken = await services.history.ask(rows.find_chat, archive.chat.chat_id)
    return secrets.token_hex(6) if taken else archive.chat.chat_id


async def _new_chat(chat_id: str, archive: Archive, warnings: list[Words]) -> Chat:
    exported = archive.chat
    folder = await local_project(exported.project, warnings)
    access = capped_access(exported.access) if folder else None
    if folder and access != exported.access:
        warnings.append(
            Words.of("access", "A file cannot grant access, so this chat asks before it acts.")
        )
    # A file cannot make a folder one of Claudex's worktrees either.
    place = {"project": folder, "access": access, "worktree": None}
    return replace(exported, chat_id=chat_id, head=None, undecided=False, **place)


async def _checked_upload(services: Services, upload: Upload) -> Upload:
    """Its content decides what it is, as for any upload."""
    claimed = upload.attachment
    found = await examine(claimed.name, upload.data, services.engines.without_pdf())
    same = {"attachment_id": claimed.attachment_id, "size": claimed.size, "shrunk": claimed.shrunk}
    return replace(found, attachment=replace(found.attachment, **same))


def _batches(archive: Archive, records: Mapping[str, Attachment]) -> Iterator[list[stored.Entry]]:
    entries, room = [], stored.BATCH_BYTES
    for turn, carried, size in archive.turns():
        attachments = tuple(records[file.attachment_id] for file in turn.attachments)
        entries.append(stored.Entry(replace(turn, attachments=attachments, worktree=None), carried))
        if (room := room - size) < 0:
            yield entries
            entries, room = [], stored.BATCH_BYTES
    yield entries
