"""The gateway's requests and responses, with a bound on every wait and buffer."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import parse_qsl

import h11
import msgspec
import trio

from claudex.net.connection import Body, Connection, Limits
from claudex.protocol.failures import Refusal

LIMITS = Limits(idle_seconds=60, send_seconds=10, head_bytes=32 * 1024)
DENY_ALL = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

_STATUS = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "busy": 409,
    "conflict": 409,
    "too_large": 413,
    "too_many": 429,
    "unavailable": 503,
    "storage": 507,
}
_DEFAULT_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": DENY_ALL,
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
# Scripts and styles, dozens to a load, go by those of the document that asked for them.
_DOCUMENT_HEADERS = {"cross-origin-opener-policy": "same-origin", "referrer-policy": "no-referrer"}


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    target: str = ""  # The path and the query, as they were sent.


@dataclass(frozen=True, slots=True)
class Response:
    body: Body
    content_type: str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), "application/json", status)


def error_response(refusal: Refusal) -> Response:
    return json_response({"error": refusal.failure}, _STATUS.get(refusal.kind, 502))


async def read_head(connection: Connection) -> Request | None:
    """None once the client has hung up."""
    if not (head := await connection.receive_request()):
        return None
    path, _, query = (target := head.target.decode("latin-1")).partition("?")
    headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
    return Request(head.method.decode(), path, dict(parse_qsl(query)), headers, target)


async def respond(connection: Connection, response: Response) -> None:
    state = connection.state
    with suppress(h11.RemoteProtocolError):  # Skip what has arrived of a body that nobody read.
        while state.their_state is h11.SEND_BODY and state.next_event() is not h11.NEED_DATA:
            pass
    headers = _DEFAULT_HEADERS | {"content-type": response.content_type} | response.headers
    if not response.content_type.startswith(("text/javascript", "text/css")):
        headers = _DOCUMENT_HEADERS | headers
    if callable(response.body):
        headers["x-accel-buffering"] = "no"  # Or nginx would hold a stream back.
    if state.their_state is not h11.DONE:
        headers["connection"] = "close"
    await connection.respond(response.status, headers, response.body)
    if not connection.reusable:
        # Closing on unread input would reset the connection, and lose our refusal with it.
        await cast(trio.abc.HalfCloseableStream, connection.stream).send_eof()
        with trio.move_on_after(2):
            while await connection.stream.receive_some():
                pass
