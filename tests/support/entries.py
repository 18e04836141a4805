"""What a model was sent, in order and in one shape for both vendors and for the fake CLIs."""

from typing import NamedTuple


class Said(NamedTuple):
    """One block of text."""

    role: str
    text: str


class Call(NamedTuple):
    call_id: str
    name: str
    input: dict | str


class Result(NamedTuple):
    call_id: str
    text: str
    is_error: bool | None = None  # None if the vendor has no such flag.
