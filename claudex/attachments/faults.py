"""Why a file could not be decoded. Whoever asked puts it into words."""

from typing import Literal

Reason = Literal["format", "damaged", "pixels", "pages", "password", "cost"]


class Unreadable(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason
