"""Which picture goes in which slot. Pure functions of stored state.

A slot is filled once. Only the user sends it back to `waiting`, so nothing is paid for in a loop.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from claudex.builds.decisions import matching
from claudex.builds.pictures.records import Album, Picture, Slot, Source
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Message

MAX_UPLOADS = 200

_UNCHARGED = ("unreachable", "refused", "rate_limited")


class PictureFetched(Message, frozen=True):
    slot_id: str
    source: Source
    picture: Picture | None = None
    problem: Failure | None = None


def with_slots(album: Album, found: Sequence[Slot]) -> Album:
    """`found` are the slots of the newest checkpoint, in the order of its pages."""
    known = {slot.slot_id: slot for slot in album.slots}
    slots = [
        replace(known.pop(new.slot_id, new), shape=new.shape, keywords=new.keywords, present=True)
        for new in found
    ]
    gone = (slot for slot in known.values() if slot.status != "waiting" or slot.picture_id)
    return replace(album, slots=(*slots, *(replace(slot, present=False) for slot in gone)))


def after_restore(album: Album, shown: Mapping[str, str]) -> Album:
    """An earlier version brings back the pictures that it showed, by their slots' descriptions."""
    held = {picture.picture_id for picture in album.pictures}
    for slot in album.slots:
        if slot.present and shown.get(slot.description) in held:
            album = assign(album, slot.slot_id, shown[slot.description])
    return album


def after_restart(album: Album) -> Album:
    """A request that a restart cut short may have been charged for, so it is not made again."""
    why = Failure.of("restarted", "Claudex was restarted before this picture arrived.")
    for slot in album.slots:
        if slot.status == "filling":
            album = _change_slot(album, slot.slot_id, status="failed", problem=why)
    return album


def with_uploads_placed(album: Album) -> Album:
    """By their names first, then by their shapes, then in order. Each is used once."""
    used = {picture.picture_id for _, picture in album.placed}
    unused = [
        picture
        for picture in album.pictures
        if picture.source == "uploads" and not picture.rejected and picture.picture_id not in used
    ]

    def mismatch(pair: tuple[Slot, Picture]) -> tuple[int, bool]:
        slot, picture = pair
        stem = picture.name.rpartition(".")[0] or picture.name
        return (
            -matching.shared_words(f"{slot.description} {slot.keywords}", stem),
            matching.badly_cropped(picture.width, picture.height, slot.shape),
        )

    pairs = ((slot, picture) for slot in album.waiting for picture in unused)
    for slot, picture in sorted(pairs, key=mismatch):
        if not {slot.slot_id, picture.picture_id} & used:
            used |= {slot.slot_id, picture.picture_id}
            album = _fill(album, slot.slot_id, picture.picture_id)
    return album


def claim_slots(album: Album, room: int, cap: int) -> tuple[Album, list[Slot]]:
    """The slots to ask the source for now, `room` at most, and the album to store beforehand."""
    paid, taken = album.source == "generated", list[Slot]()
    for slot in album.waiting:
        if len(taken) >= room:
            break
        if paid and album.generated >= cap:
            why = Failure.of(
                "cap",
                "This build has used its {cap} generated pictures. `CLAUDEX_IMAGE_CAP` sets that.",
                cap=cap,
            )
            album = _change_slot(album, slot.slot_id, status="failed", problem=why)
        else:
            album = _change_slot(album, slot.slot_id, status="filling")
            album = replace(album, generated=album.generated + paid)
            taken.append(slot)
    return album, taken


def with_fetched(album: Album, report: PictureFetched) -> Album:
    """What the user chose meanwhile stands. The late picture is kept for them to choose."""
    wanted = any(s.slot_id == report.slot_id and s.status == "filling" for s in album.slots)
    if picture := report.picture:
        album = _add_picture(album, picture)
        return _fill(album, report.slot_id, picture.picture_id) if wanted else album
    if report.source == "generated" and report.problem and report.problem.kind in _UNCHARGED:
        album = replace(album, generated=album.generated - 1)
    return (
        _change_slot(album, report.slot_id, status="failed", problem=report.problem)
        if wanted
        else album
    )


def with_source(album: Album, source: Source) -> Album:
    """What one source failed at, the next may try."""
    if source == album.source:
        return album
    for slot in album.slots:
        if slot.status == "failed":
            status = "filled" if slot.picture_id else "waiting"
            album = _change_slot(album, slot.slot_id, status=status, problem=None)
    return replace(album, source=source)


def require_room(album: Album, slot_id: str | None) -> None:
    if slot_id:
        slot_of(album, slot_id)
    if sum(picture.source == "uploads" for picture in album.pictures) >= MAX_UPLOADS:
        raise Refusal("too_large", "A build holds at most 200 uploads. Remove one first.")


def add_upload(album: Album, picture: Picture, slot_id: str | None) -> Album:
    album = _add_picture(album, picture)
    return assign(album, slot_id, picture.picture_id) if slot_id else album


def assign(album: Album, slot_id: str, picture_id: str | None) -> Album:
    """With no picture, the slot keeps its placeholder until the user says otherwise."""
    before = slot_of(album, slot_id).picture_id
    pictures = (
        replace(p, rejected=p.picture_id != picture_id)
        if p.picture_id in (before, picture_id)
        else p
        for p in album.pictures
    )
    album = replace(album, pictures=tuple(pictures))
    if picture_id:
        return _fill(album, slot_id, picture_of(album, picture_id).picture_id)
    return _change_slot(album, slot_id, status="blank", picture_id=None, problem=None)


def refill(album: Album, slot_id: str) -> Album:
    """Its picture stays until another has come."""
    if slot_of(album, slot_id).status == "filling":
        return album
    return _change_slot(album, slot_id, status="waiting", problem=None)


def remove_picture(album: Album, picture_id: str) -> Album:
    picture = picture_of(album, picture_id)
    for slot in album.slots:
        if slot.picture_id == picture_id:
            album = assign(album, slot.slot_id, None)
    kept = (each for each in album.pictures if each.picture_id != picture.picture_id)
    return replace(album, pictures=tuple(kept))


def slot_of(album: Album, slot_id: str) -> Slot:
    for slot in album.slots:
        if slot.slot_id == slot_id and slot.present:
            return slot
    raise Refusal("not_found", "The site has no such place for a picture.")


def picture_of(album: Album, picture_id: str) -> Picture:
    for picture in album.pictures:
        if picture.picture_id == picture_id:
            return picture
    raise Refusal("not_found", "This build has no such picture.")


def _add_picture(album: Album, picture: Picture) -> Album:
    pictures = {each.picture_id: each for each in (*album.pictures, picture)}
    return replace(album, pictures=tuple(pictures.values()))


def _fill(album: Album, slot_id: str, picture_id: str) -> Album:
    return _change_slot(album, slot_id, status="filled", picture_id=picture_id, problem=None)


def _change_slot(album: Album, slot_id: str, **fields: Any) -> Album:
    slots = (replace(slot, **fields) if slot.slot_id == slot_id else slot for slot in album.slots)
    return replace(album, slots=tuple(slots))
