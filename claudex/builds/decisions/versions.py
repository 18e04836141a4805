"""Which steps the page holds, read from the commits that it is made of.

A step's status follows from that, so no Stop, restore, undo or crash can put the two out of step.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from claudex.builds.decisions import brief, matching
from claudex.builds.records import Build, Checkpoint, Item, ItemStatus

AUTOSAVE = "Save unfinished work"  # As boundary.sh words it.
RESTORED = "Restore: "


class Page(NamedTuple):
    work: dict[str, list[Checkpoint]]  # Each step's commits, newest first.
    finished: set[str]


def page_of(build: Build) -> Page:
    undoes = {item.item_id: item.undoes for item in build.items if item.undoes}
    page, removed = Page({}, set()), set[str]()
    for point in build.lineage():
        removed.update(undoes[item_id] for item_id in point.finishes if item_id in undoes)
        page.finished.update(set(point.finishes) - removed)
        for item_id in set(point.item_ids) - removed:
            page.work.setdefault(item_id, []).append(point)
    return page


def attribute(build: Build, point: Checkpoint) -> Checkpoint:
    """Give a new commit to its steps: by its message's word, else by its subject, else to all."""
    working = [item for item in build.items if item.item_id in build.working]
    finishing = set(point.finishes)
    own = [item for item in working if item.item_id in point.item_ids]
    if not own and point.subject != AUTOSAVE:
        own = [item for item in working if matching.names(point.subject, item.title)]
        finishing = {item.item_id for item in own}
    if not own and working:
        finished = page_of(build).finished
        own = [item for item in working if item.item_id not in finished] or working
        own = own[:1] if point.subject == AUTOSAVE else own
    ids = tuple(item.item_id for item in own)
    finishes = tuple(item_id for item_id in ids if item_id in finishing)
    return replace(point, item_ids=ids, finishes=finishes, request=tuple(i.title for i in own))


def finish(build: Build, item_ids: Sequence[str], *, changed: bool) -> Build:
    """Record where each of these steps was complete: at its newest commit, or else at the head."""
    head, work = next(build.lineage(), None), page_of(build).work
    if not head:
        return build
    ends: dict[str, Checkpoint] = {}
    for item in (item for item in build.items if item.item_id in item_ids):
        if item.undoes and item.item_id not in work:  # It has taken nothing off.
            continue
        point = work.get(item.item_id, [head])[0]
        point = ends.get(point.commit, point)
        if changed and item.item_id not in work and point.subject == AUTOSAVE:
            shared = {"item_ids": (*point.item_ids, item.item_id)}
            point = replace(point, request=(*point.request, item.title), **shared)
        ends[point.commit] = replace(point, finishes=_with(point.finishes, item.item_id))
    return replace(build, checkpoints=tuple(ends.get(p.commit, p) for p in build.checkpoints))


def settle(build: Build) -> Build:
    """Bring the plan and the brief into step with the page."""
    page = page_of(build)
    built = {item_id for point in build.checkpoints for item_id in point.finishes}
    items, overruled = [], False
    for item in build.items:
        status = _status(item, item.item_id in page.finished, item.item_id in built)
        on_page = item.item_id in page.work
        if status != item.status and "undone" in (status, item.status):
            item, overruled = brief.overrule(build, item), True
        same = (status, on_page) == (item.status, item.on_page)
        items.append(item if same else replace(item, status=status, on_page=on_page))
    build = replace(build, items=tuple(items))
    return brief.rewrite(build) if overruled else build


def own_commits(build: Build, item_id: str) -> list[str] | None:
    """What to revert to take a step off, newest first. None if another step shares any of it."""
    work = page_of(build).work
    points = work.get(item_id, [])
    shared = any(work.keys() & set(point.item_ids) != {item_id} for point in points)
    return None if shared else [point.commit for point in points]


def upgrade(build: Build) -> Build:
    """Format 1 kept only the titles that a commit served, and only the subject of a restore."""
    points = list(build.checkpoints)
    done = [item for item in build.items if item.status == "done"]
    old = [n for n, point in enumerate(points) if point.parent is None]
    for n in old:
        point, before = points[n], points[:n]
        sources = (p.commit for p in reversed(before) if RESTORED + p.subject == point.subject)
        points[n] = replace(
            point,
            parent=before[-1].commit if before else "",
            restores=next(sources, None),
            item_ids=tuple(item.item_id for item in done if item.title in point.request),
        )
    for item in done if old else ():
        if served := [n for n in old if item.item_id in points[n].item_ids]:
            last = points[served[-1]]
            points[served[-1]] = replace(last, finishes=_with(last.finishes, item.item_id))
    return settle(replace(build, checkpoints=tuple(points), upgraded=len(old))) if old else build


def _status(item: Item, finished: bool, built: bool) -> ItemStatus:
    if finished and item.status in ("pending", "undone") and not item.errors:
        return "done"
    return "undone" if item.status == "done" and built and not finished else item.status


def _with(item_ids: Collection[str], item_id: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*item_ids, item_id]))
