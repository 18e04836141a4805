"""Copying a terminal session into a chat.

A turn's id is made from the session's own name for its prompt, so importing again finds what is
already there. Each batch leaves a sound chat, and an import that was stopped can be run again.
"""

import base64
import binascii
import hashlib
import mimetypes
import os
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.gateway import Gateway
from claudex.actors.services import Services
from claudex.attachments.intake import examine
from claudex.engines.description import Reader
from claudex.engines.imported_turn import ImportedTurn
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider, Words
from claudex.protocol.turns import Chat, Turn
from claudex.store import rows
from claudex.store.attachments import put_upload
from claudex.transfer import store as stored
from claudex.transfer.progress import Ended, OnProgress, Progress, local_project
from claudex.transfer.sessions import Session, read_errors
from claudex.transfer.terminals import NOTE, sessions_of

_STEP_BYTES = 2_000_000  # Of the file, between two chances to report progress and to be stopped.
_MAX_WARNINGS = 20


async def by_id(services: Services, provider: Provider, session_id: str) -> Session:
    known = await _known(services, provider, session_id)
    find = sessions_of(services).find
    return await trio.to_thread.run_sync(find, provider, session_id, known.path if known else None)


async def by_path(services: Services, path: str) -> Session:
    # Unlike pathlib, os.path does not raise for a name that is too long.
    if not Path(path).is_absolute() or not await trio.to_thread.run_sync(os.path.isfile, path):
        raise Refusal("not_found", "There is no file {path}. Give its whole path.", path=path)
    return await trio.to_thread.run_sync(sessions_of(services).describe, Path(path))


async def run(gateway: Gateway, session: Session, send: OnProgress) -> Ended:
    services, provider, session_id = gateway.services, session.provider, session.session_id
    await services.history.ask(stored.require_not_ours, session_id)
    known = await _known(services, provider, session_id)
    chat_id = known.chat_id if known else _digest(provider, session_id)[:12]
    async with gateway.chats.exclusive(chat_id):
        # Asked again, in case the chat was deleted before we had it.
        known = await _known(services, provider, session_id)
        fresh = stored.Terminal(provider, session_id, chat_id, session.project, session.path)
        return await _copy(services, session, known or fresh, send)


async def _copy(
    services: Services, session: Session, known: stored.Terminal, send: OnProgress
) -> Ended:
    history, warnings = services.history, list[Words]()
    before = await history.ask(rows.find_chat, known.chat_id)
    chat = before or await _new_chat(known, session, warnings)
    reader = await trio.to_thread.run_sync(sessions_of(services).reader, session)
    batches, added = _Batches(reader, known, chat), 0
    while (batch := await trio.to_thread.run_sync(batches.take)) is not None:
        entries = [stored.Entry(await _with_files(services, each, warnings)) for each in batch]
        if entries:
            dated = replace(chat, created_at=batches.began, updated_at=session.updated_at)
            added += await history.ask(stored.merge, dated, entries, known)
        await send(batches.progress)
    if not (after := await history.ask(rows.find_chat, chat.chat_id)):
        raise Refusal("bad_request", "{path} holds no prompt to import.", path=session.path)
    read = replace(known, path=session.path, reached=reader.files[-1].offset)
    await history.ask(stored.put_terminal, read)
    if before and before.head not in (after.head, *batches.branch):
        warnings.append(
            Words.of(
                "branch",
                "This chat had turns that the terminal lacks. They are kept, on another branch.",
            )
        )
    damage = [warning for file in reader.files for warning in file.warnings()]
    return Ended(chat.chat_id, added, [*reader.missing, *damage, *warnings])


async def _known(services: Services, provider: Provider, session_id: str) -> stored.Terminal | None:
    terminals = await services.history.ask(stored.read_terminals)
    found = (t for t in terminals if (t.provider, t.session_id) == (provider, session_id))
    return next(found, None)


async def _new_chat(known: stored.Terminal, session: Session, warnings: list[Words]) -> Chat:
    folder = await local_project(session.project, warnings)
    return Chat(known.chat_id, session.title, None, 0, 0, folder, "ask" if folder else None)


async def _with_files(services: Services, imported: ImportedTurn, warnings: list[Words]) -> Turn:
    """Stores the files that were pasted into its prompt."""
    turn, records = imported.turn, []
    for number, (media_type, data) in enumerate(imported.files, 1):
        name = f"pasted-{number}{mimetypes.guess_extension(media_type) or ''}"
        try:
            content = await trio.to_thread.run_sync(
                base64.b64decode, data.encode("ascii", "ignore")
            )
            upload = await examine(name, content, services.engines.without_pdf())
        except (Refusal, binascii.Error) as error:
            if len(warnings) < _MAX_WARNINGS:
                warnings.append(
                    Words.of(
                        "attachment",
                        "A file was left out of the prompt '{prompt}': {cause}",
                        prompt=turn.message[:60],
                        cause=error,
                    )
                )
        else:
            records.append(replace(upload.attachment, attachment_id=_digest(turn.turn_id, name)))
            await services.history.ask(put_upload, replace(upload, attachment=records[-1]))
    return replace(turn, attachments=tuple(records))


class _Batches:
    """Turns what a reader yields into turns of one chat. `take` blocks."""

    def __init__(self, reader: Reader, known: stored.Terminal, chat: Chat) -> None:
        self.began = 0.0
        self.branch: set[str] = set()
        self._reader = reader
        self._turns = reader.turns()
        self._known = known
        self._chat = chat
        self._parent_id: str | None = None
        self._ended = False

    @property
    def progress(self) -> Progress:
        total = sum(file.size for file in self._reader.files)
        return Progress(total if self._ended else self._read // self._reader.passes, total)

    @property
    def _read(self) -> int:
        return sum(file.bytes_read for file in self._reader.files)

    def take(self) -> list[ImportedTurn] | None:
        if self._ended:
            return None
        batch: list[ImportedTurn] = []
        size, until = 0, self._read + _STEP_BYTES
        with read_errors(self._known.path):
            for imported in self._turns:
                if imported and (placed := self._placed(imported)):
                    batch.append(placed)
                    size += len(msgspec.json.encode(placed.turn))
                if size > stored.BATCH_BYTES or self._read > until:
                    return batch
        self._ended = True
        return batch

    def _placed(self, imported: ImportedTurn) -> ImportedTurn | None:
        turn, parent_id = imported.turn, self._parent_id
        carried = self._known.carried.get(turn.turn_id)
        if turn.message == NOTE and turn.blank and not carried:
            return None
        self._parent_id = turn_id = carried or _digest(self._chat.chat_id, turn.turn_id)
        self.branch.add(turn_id)
        if carried:
            return None
        self.began = self.began or turn.created_at
        place = {"turn_id": turn_id, "parent_id": parent_id, "project": self._chat.project}
        return ImportedTurn(replace(turn, **place), imported.files)


def _digest(*names: str) -> str:
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:32]
