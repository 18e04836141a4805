"""What a job is given of the other engines' toolkits, or is told that it lacks."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.actors import projects
from claudex.actors.services import Services
from claudex.engines.description import Engine, Scope, Site
from claudex.projects import shared_skills
from claudex.protocol import toolkit
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Job
from claudex.protocol.parts import Notice
from claudex.protocol.records import Provider
from claudex.protocol.toolkit import Shared, Toolkit
from claudex.protocol.turns import Turn
from claudex.protocol.workspace import Place, Workspace
from claudex.store import rows
from claudex.store.notices import read_recent


async def for_turn(
    services: Services, job: Job, turn: Turn, notify: Callable[[Notice], Awaitable[None]]
) -> Job:
    """Nothing is said that the turns just before, by the same engine, have said."""
    notices: list[Notice] = []
    if turn.share:
        shared, notices = await gather(services, job.provider, job.workspace)
        job = replace(job, shared=shared)
    if notices or (not turn.share and job.plan.exchanges):
        recent = (job.chat_id, turn.parent_id, job.provider)
        before, said = await services.history.ask(read_recent, *recent)
        if not turn.share and before and not job.unattended:
            notices = await _lacks(services, job.provider, before, job.workspace)
        for notice in notices:
            if notice not in said:
                await notify(notice)
    return job


async def preview(services: Services, chat_id: str, provider: Provider) -> list[Notice]:
    """What the engine would lack if it took the next turn."""
    chat = await services.history.ask(rows.get_chat, chat_id)
    before, _ = await services.history.ask(read_recent, chat_id, chat.head, provider)
    if chat.share or not before:
        return []
    try:
        place = Place.of(chat)
        workspace = await projects.workspace(services, place, provider) if place else None
    except Refusal:  # The folder has gone, which a send would say.
        return []
    return await _lacks(services, provider, before, workspace)


async def gather(
    services: Services, provider: Provider, workspace: Workspace | None
) -> tuple[Shared, list[Notice]]:
    return await trio.to_thread.run_sync(_gather, services, services.engines[provider], workspace)


async def _lacks(
    services: Services, provider: Provider, before: Provider, workspace: Workspace | None
) -> list[Notice]:
    """What the engine `before` had here, and this one has not."""
    if before == provider or before not in services.engines or services.simulated:
        return []
    engines = [services.engines[provider], services.engines[before]]
    own, theirs = await trio.to_thread.run_sync(
        lambda: [_in_use(services, engine, workspace) for engine in engines]
    )
    return toolkit.lacks(engines[0].name, engines[1].name, toolkit.missing(own, [theirs]))


def _gather(
    services: Services, engine: Engine, workspace: Workspace | None
) -> tuple[Shared, list[Notice]]:
    if services.simulated:
        return Shared(), []
    if not (sharing := engine.sharing):
        name = engine.name
        return Shared(), [Notice.of("share", "{name} cannot take other engines' tools.", name=name)]
    own = _in_use(services, engine, workspace)
    others = [_read(services, e, workspace) for e in [*services.engines.values()] if e != engine]
    found = toolkit.usable(engine.name, toolkit.missing(own, others), sharing.transports)
    notices, folder = [*found.problems, *toolkit.clashes(engine.name, own, others)], None
    try:
        if found.skills:
            folder = shared_skills.lay_out(services.home, found.skills, sharing.skill_files)
    except OSError as error:
        cause = error.strerror
        notices.append(Notice.of("share", "Skills are not shared: {cause}.", cause=cause))
    return Shared(found.servers, folder, toolkit.instructions_text(found.instructions)), notices


def _in_use(services: Services, engine: Engine, workspace: Workspace | None) -> Toolkit:
    if workspace or (engine.sharing and engine.sharing.instructed_in_plain_chats):
        return _read(services, engine, workspace)
    return Toolkit()


def _read(services: Services, engine: Engine, workspace: Workspace | None) -> Toolkit:
    """As for an engine's own: a project's need trust, and `read` starts nothing."""
    if not engine.sharing:
        return Toolkit()
    home, environment = engine.home(services.environment), engine.environment(services.environment)
    if not workspace:
        return engine.sharing.read(Site(home, home, home, environment), Scope())
    site = Site(Path(workspace.path), Path(workspace.root), home, environment)
    folders = tuple(each for each in site.levels if workspace.trusted and each != site.user_home)
    return engine.sharing.read(site, Scope(True, workspace.access != "read", folders))
