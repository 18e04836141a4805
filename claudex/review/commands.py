"""What a client can ask about a chat's change."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from claudex.protocol import commands as c
from claudex.protocol.records import Provider, Record
from claudex.protocol.turns import Severity

MAX_ROUNDS = 5
MAX_COMMENTS = 500
MAX_TEXT = 20_000

# Of a branch or a remote. It reaches git's command line, so it cannot look like an option.
GitName = Annotated[str, Meta(pattern=r"\A[^-\x00-\x20\x7f][^\x00-\x20\x7f]{0,254}\Z")]
Text = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z", max_length=MAX_TEXT)]


class GetChanges(c.ChatCommand, frozen=True):
    base: GitName | None = None
    offset: c.Offset = 0


class Review(c.ChatCommand, frozen=True):
    """With `rounds` the author mends what is found. `write` holds the fields of a send."""

    provider: Provider
    model: c.Name | None = None
    effort: c.Name | None = None
    base: GitName | None = None
    focus: Text = ""
    rounds: Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] | None = None
    severity: Severity = "low"  # The least that is mended.
    write: dict[str, Any] | None = None


class Comment(Record, frozen=True, forbid_unknown_fields=True):
    """`side` says whether `line` counts in the file as it is, or as it was."""

    path: c.FilePath
    text: Annotated[str, Meta(pattern=r"\S", max_length=MAX_TEXT)]
    line: Annotated[int, Meta(ge=1)] | None = None
    side: Literal["new", "old"] = "new"
    quote: Text = ""


class SendComments(c.ChatCommand, frozen=True):
    """`findings` are positions in those of the review `turn_id`. Without them, all are sent."""

    comments: Annotated[tuple[Comment, ...], Meta(max_length=MAX_COMMENTS)] = ()
    turn_id: c.Name | None = None
    findings: tuple[c.Offset, ...] | None = None
    message: Text = ""
    provider: Provider | None = None
    model: c.Name | None = None
    effort: c.Name | None = None
    request_id: c.Name | None = None


class DraftMessage(c.ChatCommand, frozen=True):
    files: tuple[c.FilePath, ...] | None = None
    provider: Provider | None = None


class Commit(DraftMessage, frozen=True):
    message: Text | None = None


class Merge(c.ChatCommand, frozen=True):
    base: GitName | None = None
    leave_uncommitted: bool = False


class Push(c.ChatCommand, frozen=True):
    remote: GitName | None = None
    branch: GitName | None = None


class OpenPullRequest(c.ChatCommand, frozen=True):
    title: Annotated[str, Meta(pattern=r"\A[^\x00\n]*\Z", max_length=255)] = ""
    body: Text | None = None
    draft: bool = False
    base: GitName | None = None
    remote: GitName | None = None
