"""What an editor sends. Fields that are not named here are ignored."""

from claudex.protocol.commands import ChatId, FilePath
from claudex.protocol.records import Message, Record


class Initialize(Record, frozen=True):
    protocol_version: int


class NewSession(Record, frozen=True):
    cwd: FilePath
    mcp_servers: tuple[object, ...] = ()


class InSession(Record, frozen=True):
    session_id: ChatId


class LoadSession(InSession, frozen=True):
    mcp_servers: tuple[object, ...] = ()


class ListSessions(Record, frozen=True):
    cwd: FilePath | None = None
    cursor: str | None = None


class SetOption(InSession, frozen=True):
    config_id: str
    value: str


class Text(Message, frozen=True, tag="text"):
    text: str


class Image(Message, frozen=True, tag="image"):
    data: bytes
    mime_type: str


class Link(Message, frozen=True, tag="resource_link"):
    uri: str


class Contents(Record, frozen=True):
    uri: str
    text: str | None = None
    blob: bytes = b""


class Resource(Message, frozen=True, tag="resource"):
    resource: Contents


Block = Text | Image | Link | Resource


class Prompt(InSession, frozen=True):
    prompt: tuple[Block, ...]
