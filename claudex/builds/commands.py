"""What a client can ask of a build."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from claudex.builds.pictures.records import Picture, Source
from claudex.builds.publish.records import Host
from claudex.builds.records import SandboxKind, Target, Template
from claudex.protocol.commands import ChatId, Command, Name
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider

MAX_REQUEST = 20_000

Title = Annotated[str, Meta(pattern=r"\S", max_length=200)]
Detail = Annotated[str, Meta(max_length=MAX_REQUEST)]


class CreateBuild(Command, frozen=True):
    name: Title | None = None
    template: Template | None = None
    provider: Provider | UnsetType = UNSET
    model: Name | None = None
    sandbox: SandboxKind | None = None
    failover: bool = False
    picture_source: Source = "uploads"


class ListBuilds(Command, frozen=True):
    pass


class EnterPreview(Command, frozen=True):
    url: Annotated[str, Meta(max_length=100)]


class _Versioned(Command, frozen=True, kw_only=True):
    since: int | None = None  # A revision. The answer then has only the entries changed after it.


class BuildCommand(_Versioned, frozen=True):
    """A command that the BuildActor of `build_id` answers."""

    build_id: ChatId


class GetBuild(BuildCommand, frozen=True):
    pass


class ChangeBuild(BuildCommand, frozen=True):
    name: Title | None = None
    provider: Provider | None = None
    model: Name | UnsetType | None = UNSET
    failover: bool | None = None
    picture_source: Source | None = None


class DeleteBuild(BuildCommand, frozen=True):
    pass


class Say(BuildCommand, frozen=True):
    message: Annotated[str, Meta(pattern=r"\S")]
    speaker: Annotated[str, Meta(max_length=100)] | None = None
    request_id: Name | None = None
    spoken: bool = False
    target: Target | None = None

    def __post_init__(self) -> None:
        if len(self.message) > MAX_REQUEST:
            raise Refusal("too_large", "A request to a build holds at most 20,000 characters.")


class AddItem(BuildCommand, frozen=True):
    title: Title
    detail: Detail = ""
    request_id: Name | None = None
    repair: bool = False  # It is done only when the errors that the page has now are gone.


class Reword(BuildCommand, frozen=True):
    target: Target
    text: Annotated[str, Meta(pattern=r"\S", max_length=2000)]
    request_id: Name | None = None


class UndoItem(BuildCommand, frozen=True):
    item_id: Name


class HoldItem(BuildCommand, frozen=True):
    item_id: Name
    holder_id: Name
    held: bool = True


class ChangeItem(BuildCommand, frozen=True):
    item_id: Name
    title: Title | None = None
    detail: Detail | None = None
    status: Literal["pending", "cancelled"] | None = None
    before: Name | UnsetType | None = UNSET


class StopBuild(BuildCommand, frozen=True):
    pass


class ContinueBuild(BuildCommand, frozen=True):
    pass


class ViewCheckpoint(BuildCommand, frozen=True):
    commit: Name


class Restore(BuildCommand, frozen=True):
    commit: Name


class ExportBuild(BuildCommand, frozen=True):
    format: Literal["zip", "git"] = "zip"


class PublishBuild(BuildCommand, frozen=True):
    """Without `commit`, the last good version. `url` is where a git host shows the branch."""

    to: Host | None = None
    commit: Name | None = None
    token: Annotated[str, Meta(pattern=r"\A[!-~]+\Z", max_length=1000)] | None = None
    new_site: bool = False
    remote: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]+\Z", max_length=2000)] | None = None
    branch: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]+\Z", max_length=200)] | None = None
    url: Annotated[str, Meta(pattern=r"\Ahttps?://\S+\Z", max_length=2000)] | None = None


class UploadPicture(BuildCommand, frozen=True):
    """Without a slot, the filler finds it one."""

    data: bytes
    name: Annotated[str, Meta(max_length=1000)] = ""
    slot_id: Name | None = None
    more: bool = False  # Others follow, to be placed together with it.


class GetPicture(BuildCommand, frozen=True):
    picture_id: Name


class AddPicture(BuildCommand, frozen=True):
    """What an upload becomes once its file has been checked. It has no route."""

    picture: Picture
    slot_id: str | None
    more: bool


class RemovePicture(BuildCommand, frozen=True):
    picture_id: Name


class SavePictures(BuildCommand, frozen=True):
    pass


class ChangeSlot(BuildCommand, frozen=True):
    slot_id: Name
    picture_id: Name | None


class RefillSlot(BuildCommand, frozen=True):
    slot_id: Name


ItemCommand = AddItem | Reword | UndoItem | HoldItem | ChangeItem
PlanCommand = Say | ItemCommand | ChangeBuild | StopBuild | ContinueBuild
AlbumCommand = AddPicture | RemovePicture | ChangeSlot | RefillSlot
QuickCommand = GetBuild | PlanCommand | AlbumCommand | SavePictures
SlowCommand = ViewCheckpoint | Restore | ExportBuild | PublishBuild | UploadPicture | GetPicture
AnyBuildCommand = QuickCommand | SlowCommand | DeleteBuild
