"""The routes for import, export and hand-back. What answers one is imported when first asked."""

import mmap
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Literal

import msgspec
import trio

from claudex.net.connection import Write
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Provider
from claudex.transfer.progress import Ended, OnProgress
from claudex.transfer.store import read_outline
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response

MAX_EXPORT = 2_000_000_000


class _Export(c.ChatCommand, frozen=True):
    format: Literal["markdown", "json"] = "markdown"


class _HandBack(c.ChatCommand, frozen=True):
    provider: Provider


class _List(c.Command, frozen=True):
    limit: c.Limit | None = None
    before: c.Name | None = None
    q: Annotated[str, msgspec.Meta(max_length=200)] = ""


class _Import(c.Command, frozen=True):
    provider: Provider | None = None
    session_id: c.Name | None = None
    path: c.FilePath | None = None


async def _export(call: Call) -> Response:
    from claudex.transfer import export

    query: _Export = await call.command(_Export)
    services, (render, content_type, suffix) = call.gateway.services, export.FORMATS[query.format]
    outline = await services.history.browse(read_outline, query.chat_id)
    headers = {"content-disposition": f'attachment; filename="{query.chat_id}.{suffix}"'}
    return Response(partial(render, services, outline), content_type, headers=headers)


async def _hand_back(call: Call) -> Response:
    from claudex.transfer import terminals

    query: _HandBack = await call.command(_HandBack)
    return json_response(await terminals.hand_back(call.gateway, query.chat_id, query.provider))


async def _terminal(call: Call) -> Response:
    from claudex.transfer import terminals

    query: c.ChatCommand = await call.command(c.ChatCommand)
    sessions = await terminals.of_chat(call.gateway.services, query.chat_id)
    return json_response({"sessions": sessions})


async def _sessions(call: Call) -> Response:
    from claudex.transfer import terminals

    query: _List = await call.command(_List)
    asked = (query.limit, query.before, query.q)
    return json_response(await terminals.listed(call.gateway.services, *asked))


async def _import_session(call: Call) -> Response:
    from claudex.transfer import session_import

    query: _Import = await call.command(_Import)
    provider, session_id, path = query.provider, query.session_id, query.path
    if provider and session_id and not path:
        session = await session_import.by_id(call.gateway.services, provider, session_id)
    elif path and not provider and not session_id:
        session = await session_import.by_path(call.gateway.services, path)
    else:
        raise Refusal("bad_request", "Give `provider` and `sessionId`, or else `path`.")
    return _with_progress(partial(session_import.run, call.gateway, session))


async def _import_export(call: Call) -> Response:
    """The upload goes to a nameless file, and is read from there by mapping it."""
    from claudex.transfer import archive_import

    too_large = Refusal("too_large", "An export can be imported up to 2 GB.")
    disk = os_errors("storage", "The file could not be kept while it is read: {cause}.")
    with disk, tempfile.TemporaryFile() as file:
        spool = trio.wrap_file(file)
        await call.stream_body(spool.write, MAX_EXPORT, too_large)
        await spool.flush()
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""
    return _with_progress(partial(archive_import.restore, call.gateway, memoryview(data)))


def _with_progress(work: Callable[[OnProgress], Awaitable[Ended]]) -> Response:
    """Runs an import as its answer is written, so it stops if the client leaves."""

    async def stream(write: Write) -> None:
        async def send(event: object) -> None:
            await write(b"data: %b\n\n" % msgspec.json.encode(event))

        try:
            await send(await work(send))
        except Refusal as refusal:
            await send({"type": "import.failed", "error": refusal.failure})

    return Response(stream, "text/event-stream; charset=utf-8")


ROUTES = (
    Route("GET", "/api/chats/{chatId}/export", _export),
    Route("POST", "/api/chats/{chatId}/handback", _hand_back),
    Route("GET", "/api/chats/{chatId}/terminal", _terminal),
    Route("GET", "/api/sessions", _sessions),
    Route("POST", "/api/imports", _import_session),
    Route("POST", "/api/imports/json", _import_export),
)
