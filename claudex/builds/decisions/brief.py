"""The brief: the Coordinator's `intent`, kept true when the user overrules a step.

An intent that was written while a step stood in its old form may still ask for it. So the brief
goes back to the newest one that cannot, and lists the steps that are wanted since.
"""

from collections.abc import Collection
from itertools import islice

from msgspec.structs import replace

from claudex.builds.records import Build, Item
from claudex.protocol.text import headline

_MAX_STEPS = 40
_MAX_STEP = 400


def overrule(build: Build, item: Item) -> Item:
    """The item, as changed just now by someone other than the Coordinator."""
    return replace(item, overruled_at=len(build.messages))


def after_answer(build: Build, message_ids: Collection[str]) -> Build:
    """The Coordinator cannot have known of a step that was overruled while it was thinking."""
    asked = max(n for n, line in enumerate(build.messages) if line.message_id in message_ids)
    if not any(item.overruled_at > asked for item in build.items):
        return build
    items = (overrule(build, item) if item.overruled_at > asked else item for item in build.items)
    return rewrite(replace(build, items=tuple(items)))


def rewrite(build: Build) -> Build:
    stale = [range(item.added_at, item.overruled_at) for item in build.items if item.overruled_at]
    sound = (
        (number, line.intent)
        for number, line in reversed(list(enumerate(build.messages)))
        if line.intent is not None and not any(number in span for span in stale)
    )
    number, intent = next(sound, (-1, ""))
    wanted = (
        item
        for item in reversed(build.items)
        if item.status not in ("cancelled", "undone", "failed")
        and not item.undoes
        and max(item.added_at, item.overruled_at) > number
    )
    steps = [
        f"- {headline(f'{item.title}: {item.detail}' if item.detail else item.title, _MAX_STEP)}"
        for item in islice(wanted, _MAX_STEPS)
    ]
    return replace(build, intent="\n".join([intent, *reversed(steps)]).strip())
