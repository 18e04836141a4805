"""The open pages of a preview: what each says is wrong with it, over a WebSocket of its own.

The other end is reporter.js. A page runs untrusted code, so all it says is bounded.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import h11
import msgspec
import trio
import wsproto
from wsproto.events import AcceptConnection, CloseConnection, TextMessage
from wsproto.utilities import ProtocolError

from claudex.builds import error_text
from claudex.builds.preview.server import refuse
from claudex.net.connection import PEER_ERRORS, Connection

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
    home: bool = True  # It shows the home page.


class _Viewer:
    """Kept for a moment after its page has gone, so that a reload does not count as leaving."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self.answered = -1  # While negative, `errors` are those of a page that has gone.
        self.home = False
        self._grace: trio.CancelScope | None = None

    def update(self, report: _Report) -> None:
        self.errors = report.errors[: error_text.MAX_ERRORS]
        self.answered, self.home = max(report.answered, 0), report.home

    def reclaim(self) -> bool:
        """Returns whether its page had gone, in which case it now stands for a new one."""
        grace, self._grace = self._grace, None
        if grace:
            grace.cancel()
        return grace is not None

    async def disconnect(self, stream: trio.abc.Stream) -> bool:
        """Returns whether it was reclaimed in time."""
        self.answered = -1
        self._grace = grace = trio.move_on_after(_RELOAD_SECONDS)
        with grace:
            await stream.aclose()
            await trio.sleep_forever()
        return self._grace is not grace


class Viewers:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.notice = Notice()
        self._changed = changed
        self._viewers: list[_Viewer] = []
        self._updated = trio.Event()

    def __len__(self) -> int:
        return len(self._viewers)

    def errors(self) -> list[str]:
        """With those of a page that is reloading, which may or may not come back."""
        return [error for viewer in self._viewers for error in viewer.errors]

    def home_errors(self) -> list[str] | None:
        viewers = [viewer for viewer in self._viewers if viewer.home and viewer.answered >= 0]
        return [error for viewer in viewers for error in viewer.errors] if viewers else None

    def broadcast(self, **changes: object) -> None:
        self.notice = msgspec.structs.replace(self.notice, **changes)
        self._notify()

    async def catch_up(self) -> None:
        """Wait until every page has finished loading and updating, and has said how it is."""
        self.broadcast(question=(question := self.notice.question + 1))
        while self._viewers and (
            self.notice.fault or any(viewer.answered < question for viewer in self._viewers)
        ):
            await self._updated.wait()

    async def serve(self, browser: Connection, request: h11.Request) -> None:
        socket = wsproto.WSConnection(wsproto.ConnectionType.SERVER)
        try:
            socket.initiate_upgrade_connection(list(request.headers), request.target)
        except ProtocolError:
            await refuse(browser, 400, b"This takes only a WebSocket handshake.")
            return
        await browser.stream.send_all(socket.send(AcceptConnection()))
        if not (viewer := next((old for old in self._viewers if old.reclaim()), None)):
            self._viewers.append(viewer := _Viewer())
            self._notify()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._send_notices, browser.stream, socket)
            with suppress(*PEER_ERRORS, msgspec.DecodeError):
                async for text in _messages(browser.stream, socket):
                    viewer.update(msgspec.json.decode(text, type=_Report))
                    self._notify()
            nursery.cancel_scope.cancel()
        if not await viewer.disconnect(browser.stream):
            self._viewers.remove(viewer)
            self._notify()

    async def _send_notices(self, stream: trio.abc.Stream, socket: wsproto.WSConnection) -> None:
        sent = None
        with suppress(*PEER_ERRORS, ProtocolError):
            while True:
                while sent is self.notice:
                    await self._updated.wait()
                sent = self.notice
                await stream.send_all(socket.send(TextMessage(msgspec.json.encode(sent).decode())))

    def _notify(self) -> None:
        self._updated.set()
        self._updated = trio.Event()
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
