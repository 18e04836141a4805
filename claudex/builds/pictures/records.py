"""The stored state of a build's pictures, and of the places on its pages that hold them."""

from typing import Literal

from claudex.protocol.records import Failure, Record

Source = Literal["uploads", "openverse", "generated"]
Shape = Literal["wide", "landscape", "square", "portrait"]


class Credit(Record, frozen=True):
    title: str
    creator: str
    source_url: str
    licence: str
    licence_url: str


class Picture(Record, frozen=True):
    """`name` is an upload's file name, Openverse's id, or the prompt. The id is of its content."""

    picture_id: str
    source: Source
    name: str
    width: int
    height: int
    credit: Credit | None = None
    rejected: bool = False  # The user took it out of a slot, so only they put it in another.


class Slot(Record, frozen=True):
    """It is known by its description. The filler takes up only one that is `waiting`.

    One that is no longer `present` on the site is remembered, in case a restore brings it back.
    """

    slot_id: str
    description: str
    shape: Shape
    keywords: str = ""
    status: Literal["waiting", "filling", "filled", "failed", "blank"] = "waiting"
    picture_id: str | None = None
    problem: Failure | None = None
    present: bool = True


class Album(Record, frozen=True):
    """`generated` counts the requests that the image endpoint may have charged for."""

    source: Source = "uploads"
    slots: tuple[Slot, ...] = ()
    pictures: tuple[Picture, ...] = ()
    generated: int = 0

    @property
    def waiting(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.present and slot.status == "waiting"]

    @property
    def placed(self) -> list[tuple[Slot, Picture]]:
        pictures = {picture.picture_id: picture for picture in self.pictures}
        return [(s, pictures[s.picture_id]) for s in self.slots if s.present and s.picture_id]
