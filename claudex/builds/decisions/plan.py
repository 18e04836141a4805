"""The plan and the conversation, as the user changes them."""

from collections.abc import Collection
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from claudex.builds import commands as c
from claudex.builds.decisions import album, brief, verdicts, versions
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
    said = {"spoken": command.spoken, "target": command.target}
    return add_message(build, now, "user", command.message, **said, **fields)


def add_item(
    build: Build, title: str, detail: str, request_id: str | None = None, **fields: Any
) -> Build:
    if request_id and request_id in (item.request_id for item in build.items):
        return build
    fields = {"request_id": request_id, "added_at": len(build.messages)} | fields
    item = Item(f"i{len(build.items) + 1}", headline(title, 200), detail, **fields)
    if build.pause and build.pause.kind == "broken" and not item.at_once:
        build = replace(build, pause=None)  # It told the user to ask in another way.
    return replace(build, items=(*build.items, item), name=build.name or headline(title, 60))


def add_repair(build: Build, command: c.AddItem) -> Build:
    if not (errors := verdicts.errors_at_head(build)):
        raise Refusal("conflict", "No error is known in the page as it is now.")
    if any(item.errors and item.status in ("pending", "running") for item in build.items):
        return build
    fields = {"errors": errors, "at_once": True}
    return add_item(build, command.title, command.detail, command.request_id, **fields)


def reword(build: Build, command: c.Reword) -> Build:
    template_of(build)
    words = " ".join(command.text.split())
    title = f"“{headline(command.target.text, 60)}” → “{headline(words, 120)}”"
    fields = {"targets": (command.target,), "wording": words, "at_once": True}
    return add_item(build, title, "", command.request_id, **fields)


def undo_item(build: Build, item_id: str) -> Build:
    """It becomes a step of its own, so it waits for a run, is checked, and outlasts a restart."""
    item = _item(build, item_id)
    if item.undoes or not item.on_page or item.status in ("pending", "running"):
        raise Refusal("conflict", "Only a step that has left work on the page can be undone.")
    if any(each.undoes == item_id for each in (*build.pending_items, *build.running_items)):
        return build
    return add_item(build, item.title, item.detail, undoes=item_id, at_once=True)


def require_waiting(build: Build, item_id: str) -> Item:
    if (item := _item(build, item_id)).status != "pending":
        raise Refusal("conflict", "Only an item that is still waiting can be changed.")
    return item


def set_status(
    build: Build, item_ids: Collection[str], status: ItemStatus, note: Words | None = None
) -> Build:
    items = (
        replace(i, status=status, note=note) if i.item_id in item_ids else i for i in build.items
    )
    return replace(build, items=tuple(items))


def change_item(build: Build, change: c.ChangeItem) -> Build:
    item = _item(build, change.item_id)
    revived = change.status == "pending" and item.status in ("failed", "cancelled", "undone")
    old = item if revived else require_waiting(build, change.item_id)
    item = replace(
        old,
        title=headline(change.title or item.title, 200),
        detail=item.detail if change.detail is None else change.detail,
        status=change.status or item.status,
        note=None,
    )
    if overruled := (item.title, item.detail, item.status) != (old.title, old.detail, old.status):
        item = brief.overrule(build, item)
    if item.direct and (item.title, item.detail) != (old.title, old.detail):
        item = replace(item, wording=None, undoes=None)  # Its new words are for the engine.
    items = [item if each.item_id == item.item_id else each for each in build.items]
    if change.before is not UNSET and change.before != item.item_id:
        items.remove(item)
        place = items.index(_item(build, change.before)) if change.before else len(items)
        items.insert(place, item)
    build = replace(build, items=tuple(items))
    if revived and not build.running:
        build = replace(build, pause=None)
    return brief.rewrite(versions.settle(build)) if overruled else build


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
