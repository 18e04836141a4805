"""What the checks found in each version, and which commit each error is charged to."""

from collections.abc import Collection

from msgspec.structs import replace

from claudex.builds.records import Build, Checkpoint

_RECENT = 50  # An older checkpoint is checked when it is looked at.


def with_check(build: Build, commit: str, errors: tuple[str, ...]) -> Build:
    """What a commit brought in is known once it and its parent have both been checked."""
    points = {point.commit: point for point in build.checkpoints}
    if commit not in points:
        return build
    points[commit] = replace(points[commit], errors=errors, checked=True)
    for point in [p for p in points.values() if commit in (p.commit, p.parent)]:
        parent = points.get(point.parent or "")
        if point.checked and not point.restores and (not parent or parent.checked):
            old = (parent and parent.errors) or ()
            brought = tuple(error for error in point.errors or () if error not in old)
            points[point.commit] = replace(point, brought=brought)
    return replace(build, checkpoints=tuple(points.values()))


def with_report(build: Build, commit: str, errors: tuple[str, ...]) -> Build:
    points = (replace(p, reported=errors) if p.commit == commit else p for p in build.checkpoints)
    return replace(build, checkpoints=tuple(points))


def inherit(build: Build, point: Checkpoint) -> Checkpoint:
    """A restore has the very files of its source, and so its verdict."""
    if not (source := build.checkpoint(point.restores)):
        return replace(point, restores=None)
    return replace(point, errors=source.errors, checked=source.checked, reported=source.reported)


def blamed(build: Build, error: str) -> Collection[str]:
    """The steps whose commit brought this error in, if that is known."""
    return next((point.item_ids for point in build.lineage() if error in point.brought), ())


def unchecked(build: Build) -> list[str]:
    """Newest first. The template waits until something is built on it, as it is shown just then.

    Of format 1's, only the last is checked again, unless the way back leads through the others.
    """
    points = build.checkpoints if len(build.checkpoints) > 1 else ()
    first = 0 if errors_at_head(build) else build.upgraded - 1
    recent = points[max(first, len(points) - _RECENT, 0) :]
    return [point.commit for point in reversed(recent) if not point.checked]


def errors_at_head(build: Build) -> tuple[str, ...]:
    head = next(build.lineage(), None)
    return (*(head.errors or ()), *head.reported) if head else ()
