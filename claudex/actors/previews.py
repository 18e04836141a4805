"""The previews that are being served on loopback, and who may see each through the proxy.

A frame cannot send a token. So a signed-in page asks for a ticket, which its frame exchanges, once,
for a pass in a cookie. Neither is good for anything but that one preview, and neither is stored.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import trio

from claudex.actors.devices import digest

TICKET_SECONDS = 60

_MAX_KEPT = 256  # Of tickets, and of passes. The oldest go first.


class Admission(NamedTuple):
    url: str  # The preview's own, on loopback.
    device_id: str | None
    granted_at: float


class Previews:
    def __init__(self) -> None:
        self._served: list[str] = []
        self._tickets: dict[str, Admission] = {}
        self._passes: dict[str, Admission] = {}

    @contextmanager
    def serving(self, url: str) -> Iterator[None]:
        """Outside this block the port may be another program's, so nothing is passed on to it."""
        self._served.append(url)
        try:
            yield
        finally:
            self._served.remove(url)

    def is_served(self, url: str) -> bool:
        return url in self._served

    def issue_ticket(self, url: str, device_id: str | None) -> str:
        return _issue(self._tickets, Admission(url, device_id, trio.current_time()))

    def exchange(self, ticket: str, old_pass: str) -> str | None:
        """A pass in place of the browser's last, or None if the ticket is no longer good."""
        admission = self._tickets.pop(digest(ticket), None)
        if not admission or trio.current_time() > admission.granted_at + TICKET_SECONDS:
            return None
        self._passes.pop(digest(old_pass), None)
        return _issue(self._passes, admission)

    def admission_of(self, a_pass: str) -> Admission | None:
        return self._passes.get(digest(a_pass))


def _issue(kept: dict[str, Admission], admission: Admission) -> str:
    if len(kept) >= _MAX_KEPT:
        del kept[next(iter(kept))]
    kept[digest(secret := secrets.token_urlsafe(32))] = admission
    return secret
