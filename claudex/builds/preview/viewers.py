"""The open pages of a preview: what each says is wrong with it, over a WebSocket of its own.

The other end is reporter.js. A page runs untrusted code, so all it says is bounded.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import h11
import msgspec
import trio
import wsproto
from wsproto.events import AcceptConnection, CloseConnection, TextMessage
from wsproto.utilities import ProtocolError

from claudex.builds import error_text
from claudex.builds.preview.server import GONE, Wire

_RELOAD_SECONDS = 1.5
_MAX_REPORT = 256 * 1024


class Notice(msgspec.Struct, frozen=True):
    """All that a page is told. Only the latest matters, so none is ever queued."""

    version: str = ""  # A page that was served at another one reloads,
    restyles: str = ""  # unless that was this one: then only its style sheets are stale.
    fault: list[str] = []
    question: int = 0
    pictures: str = ""  # When this changes, a page fetches its pictures again.


class _Report(msgspec.Struct):
    errors: list[str]
    answered: int  # The last question that it had heard when it last caught up.


@dataclass(eq=False, slots=True)
class _Seat:
    """It is held for a moment after its page has gone, so that a reload is not a leaving."""

    errors: list[str] = field(default_factory=list)
    answered: int = -1  # While negative, `errors` are those of a page that has gone.
    vacancy: trio.CancelScope | None = None


class Viewers:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.notice = Notice()
        self._changed = changed
        self._seats: list[_Seat] = []
        self._news = trio.Event()

    def __len__(self) -> int:
        return len(self._seats)

    def errors(self, *, stale: bool) -> list[str]:
        seats = (seat for seat in self._seats if stale or seat.answered >= 0)
        return [error for seat in seats for error in seat.errors]

    def tell(self, **changes: object) -> None:
        self.notice = msgspec.structs.replace(self.notice, **changes)
        self._stir()

    async def catch_up(self) -> None:
        """Wait until every page has finished loading and updating, and has said how it is."""
        self.tell(question=(question := self.notice.question + 1))
        while self._seats and (
            self.notice.fault or any(seat.answered < question for seat in self._seats)
        ):
            await self._news.wait()

    async def attend(self, wire: Wire, request: h11.Request) -> None:
        socket = wsproto.WSConnection(wsproto.ConnectionType.SERVER)
        try:
            socket.initiate_upgrade_connection(list(request.headers), request.target)
        except ProtocolError:
            await wire.respond(request, 400, b"This takes only a WebSocket handshake.")
            return
        await wire.stream.send_all(socket.send(AcceptConnection()))
        seat = self._take_seat()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_told, wire.stream, socket)
            with suppress(*GONE, msgspec.DecodeError):
                async for text in _messages(wire.stream, socket):
                    report = msgspec.json.decode(text, type=_Report)
                    seat.errors = report.errors[: error_text.MAX_ERRORS]
                    seat.answered = max(report.answered, 0)
                    self._stir()
            nursery.cancel_scope.cancel()
        await self._vacate(seat, wire.stream)

    def _take_seat(self) -> _Seat:
        for seat in self._seats:
            if seat.vacancy:
                seat.vacancy.cancel()
                seat.vacancy = None
                return seat
        self._seats.append(seat := _Seat())
        self._stir()
        return seat

    async def _vacate(self, seat: _Seat, stream: trio.abc.Stream) -> None:
        seat.answered = -1
        seat.vacancy = vacancy = trio.move_on_after(_RELOAD_SECONDS)
        with vacancy:
            await stream.aclose()
            await trio.sleep_forever()
        if seat.vacancy is vacancy:
            self._seats.remove(seat)
            self._stir()

    async def _keep_told(self, stream: trio.abc.Stream, socket: wsproto.WSConnection) -> None:
        told = None
        with suppress(*GONE, ProtocolError):
            while True:
                while told is self.notice:
                    await self._news.wait()
                told = self.notice
                await stream.send_all(socket.send(TextMessage(msgspec.json.encode(told).decode())))

    def _stir(self) -> None:
        self._news.set()
        self._news = trio.Event()
        self._changed()


async def _messages(stream: trio.abc.Stream, socket: wsproto.WSConnection) -> AsyncIterator[str]:
    text = ""
    async for data in stream:
        socket.receive_data(bytes(data))
        for event in socket.events():
            if isinstance(event, TextMessage):
                text += event.data
            if isinstance(event, CloseConnection) or len(text) > _MAX_REPORT:
                return
            if isinstance(event, TextMessage) and event.message_finished:
                yield text
                text = ""
