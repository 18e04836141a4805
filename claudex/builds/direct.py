"""The steps that need no model: taking one off the page, and changing some words."""

from contextlib import suppress

from msgspec.structs import replace

from claudex.builds.checkpoints import Checkpoints, marks
from claudex.builds.checkpoints.repository import Repository
from claudex.builds.decisions import versions, wording
from claudex.builds.records import Build, Item, Target, Template

_MAX_SOURCE = 1_000_000


async def apply(
    checkpoints: Checkpoints, repository: Repository, build: Build, template: Template, item: Item
) -> bool:
    """Commit the step. False if it cannot be done without doubt, so that the engine must."""
    if item.undoes:
        commits = versions.own_commits(build, item.undoes)
        message = marks.finishing(f"Undo: {item.title}", item.item_id)
        return commits is not None and (not commits or await checkpoints.revert(commits, message))
    (target,) = item.targets
    sources = await _sources(repository, checkpoints.head, template, target)
    if item.wording is None or not (spot := wording.find(sources, target)):
        return False
    changed = wording.reworded(sources[spot.path], spot, item.wording)
    await checkpoints.add({spot.path: changed.encode()}, marks.finishing(item.title, item.item_id))
    return True


async def with_sources(repository: Repository, commit: str, template: Template, item: Item) -> Item:
    """The item, with the place in the source of each thing that was pointed at."""
    targets = []
    for target in item.targets:
        sources = await _sources(repository, commit, template, target)
        targets.append(replace(target, source=wording.source_of(sources, target)))
    return replace(item, targets=tuple(targets))


async def _sources(
    repository: Repository, commit: str, template: Template, target: Target
) -> dict[str, str]:
    files = {
        path: blob
        for path, blob in (await repository.files(commit)).items()
        if wording.is_source(path, template, target) and blob.size < _MAX_SOURCE
    }
    sources = {}
    for path, data in zip(files, await repository.blobs(list(files.values())), strict=True):
        with suppress(UnicodeDecodeError):  # It could not be written back as it was.
            sources[path] = data.decode()
    return sources
