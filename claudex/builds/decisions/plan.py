"""The plan and the conversation, as the user changes them."""

from collections.abc import Collection
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from claudex.builds import commands as c
from claudex.builds.decisions import album
from claudex.builds.records import Build, Checkpoint, Item, ItemStatus, Said, Template
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Words
from claudex.protocol.text import headline


def add_message(build: Build, now: float, role: Any, text: str, **fields: Any) -> Build:
    line = Said(f"m{len(build.messages) + 1}", role, text, now, **fields)
    return replace(build, messages=(*build.messages, line))


def add_notice(build: Build, now: float, words: Words) -> Build:
    """A line in Claudex's own voice."""
    return add_message(build, now, "claudex", words.message, words=words)


def go_native(build: Build, now: float, name: str) -> Build:
    words = Words.of(
        "native",
        "{name} has no API key here, so this build uses your own sign-in and {name}'s own sandbox. "
        "Claudex never handles that sign-in.",
        name=name,
    )
    return add_notice(replace(build, sandbox="native"), now, words)


def add_request(build: Build, now: float, command: c.Say) -> Build:
    if command.request_id and command.request_id in (line.request_id for line in build.messages):
        return build
    speaker = headline(command.speaker or "", 100) or None
    fields = {"speaker": speaker, "status": "pending", "request_id": command.request_id}
    return add_message(build, now, "user", command.message, spoken=command.spoken, **fields)


def add_item(build: Build, title: str, detail: str, request_id: str | None = None) -> Build:
    if request_id and request_id in (item.request_id for item in build.items):
        return build
    item = Item(f"i{len(build.items) + 1}", headline(title, 200), detail, request_id=request_id)
    if build.pause and build.pause.kind == "broken":  # It told the user to ask in another way.
        build = replace(build, pause=None)
    return replace(build, items=(*build.items, item), name=build.name or headline(title, 60))


def set_status(
    build: Build, item_ids: Collection[str], status: ItemStatus, note: Words | None = None
) -> Build:
    items = (
        replace(i, status=status, note=note) if i.item_id in item_ids else i for i in build.items
    )
    return replace(build, items=tuple(items))


def change_item(build: Build, change: c.ChangeItem) -> Build:
    item = _item(build, change.item_id)
    revived = change.status == "pending" and item.status in ("failed", "cancelled")
    if item.status != "pending" and not revived:
        raise Refusal("conflict", "Only an item that is still waiting can be changed.")
    item = replace(
        item,
        title=headline(change.title or item.title, 200),
        detail=item.detail if change.detail is None else change.detail,
        status=change.status or item.status,
        note=None,
    )
    items = [item if each.item_id == item.item_id else each for each in build.items]
    if change.before is not UNSET and change.before != item.item_id:
        items.remove(item)
        place = items.index(_item(build, change.before)) if change.before else len(items)
        items.insert(place, item)
    return replace(build, items=tuple(items))


def change_build(build: Build, change: c.ChangeBuild) -> Build:
    provider = change.provider or build.provider
    kept = build.model if provider == build.provider else None  # A model belongs to its engine.
    return replace(
        build,
        name=headline(change.name or build.name, 200),
        provider=provider,
        model=kept if change.model is UNSET else change.model,
        failover=build.failover if change.failover is None else change.failover,
        album=album.with_source(build.album, change.picture_source or build.album.source),
    )


def resume(build: Build) -> Build:
    messages = (
        replace(line, status="pending", error=None) if line.status == "failed" else line
        for line in build.messages
    )
    return replace(build, pause=None, messages=tuple(messages))


def template_of(build: Build) -> Template:
    if not build.template:
        raise Refusal("conflict", "Nothing has been built yet.")
    return build.template


def checkpoint_of(build: Build, commit: str) -> Checkpoint:
    if not (checkpoint := build.checkpoint(commit)):
        raise Refusal("not_found", "This build has no such checkpoint.")
    return checkpoint


def _item(build: Build, item_id: str) -> Item:
    for item in build.items:
        if item.item_id == item_id:
            return item
    raise Refusal("not_found", "This build has no such item.")
