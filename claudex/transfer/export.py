"""Writing a chat out, a batch at a time. The chat may go on meanwhile."""

from collections.abc import Callable, Iterator

import msgspec
import trio

from claudex.actors.services import Services
from claudex.net.connection import Write
from claudex.store.attachments import read_upload
from claudex.transfer.formats import archive, markdown
from claudex.transfer.store import Entry, Outline, read_entries

_BATCH_TURNS = 100


async def as_markdown(services: Services, outline: Outline, write: Write) -> None:
    def section(entry: Entry) -> bytes:
        return markdown.section(entry.turn, services.engines.name_of(entry.turn.provider)).encode()

    await write(markdown.header(outline.chat).encode())
    await _turns(services, outline, list(_ancestry(outline))[::-1], section, b"", write)


async def as_json(services: Services, outline: Outline, write: Write) -> None:
    def item(entry: Entry) -> bytes:
        return archive.turn_item(entry.turn, entry.carried)

    await write(archive.header(outline.chat, outline.summaries, outline.queue))
    await _turns(services, outline, list(outline.parents), item, archive.BETWEEN_ITEMS, write)
    await write(archive.BEFORE_ATTACHMENTS)
    for number, attachment_id in enumerate(outline.attachment_ids):
        upload = await services.history.browse(read_upload, attachment_id)
        await write(archive.BETWEEN_ITEMS * bool(number) + msgspec.json.encode(upload))
    await write(archive.CLOSING)


async def _turns(
    services: Services,
    outline: Outline,
    turn_ids: list[str],
    render: Callable[[Entry], bytes],
    between: bytes,
    write: Write,
) -> None:
    done = 0
    while wanted := turn_ids[done : done + _BATCH_TURNS]:
        entries = await services.history.browse(read_entries, outline.chat.chat_id, wanted)
        text = await trio.to_thread.run_sync(between.join, map(render, entries))
        await write(between * bool(done) + text)
        done += len(entries)


def _ancestry(outline: Outline) -> Iterator[str]:
    turn_id = outline.chat.head
    while turn_id:
        yield turn_id
        turn_id = outline.parents[turn_id]


FORMATS = {
    "markdown": (as_markdown, "text/markdown; charset=utf-8", "md"),
    "json": (as_json, "application/json", "json"),
}
