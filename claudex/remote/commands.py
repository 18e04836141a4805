"""What a client can ask about devices."""

from typing import Annotated

from msgspec import Meta

from claudex.protocol.commands import Command, Name


class BeginPairing(Command, frozen=True):
    pass


class AddDevice(Command, frozen=True):
    code: Annotated[str, Meta(max_length=100)]
    name: Annotated[str, Meta(pattern=r"\S", max_length=100)]


class ListDevices(Command, frozen=True):
    pass


class RevokeDevice(Command, frozen=True):
    device_id: Name
