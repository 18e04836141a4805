"""Looks for known credentials in a build. It looks from outside, so none is ever sent in."""

from collections.abc import Collection

from claudex.protocol.failures import Refusal

_SHORTEST = 8  # Anything shorter is a placeholder, and would be found everywhere.


class Scanner:
    """Takes a stream in pieces, and finds a secret that two of them share."""

    def __init__(self, secrets: Collection[bytes]) -> None:
        self.secrets = [secret for secret in secrets if len(secret) >= _SHORTEST]
        self._overlap = max(map(len, self.secrets), default=0)
        self._tail = b""
        self._found = False

    def feed(self, data: bytes) -> None:
        window = self._tail + data
        self._found |= any(secret in window for secret in self.secrets)
        self._tail = window[max(len(window) - self._overlap, 0) :]

    def check(self) -> None:
        if self._found:
            raise Refusal(
                "conflict",
                "One of your API keys was found in this build's files or history, so it "
                "cannot be exported with them. Replace that key, and restore an earlier version.",
            )
