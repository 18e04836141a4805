"""The one place that wires the nursery tree.

    history
    └── the edge, chats' activity and the web server
        └── engines
            └── chats
                └── the features' actors

It unwinds from the inside: chats store and announce their last events while the rest still runs.
"""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import trio

from claudex import folder, memory
from claudex.actors import snapshot_upkeep
from claudex.actors.activity import ActivityActor
from claudex.actors.alarm_clock import AlarmClock
from claudex.actors.chats import Chats
from claudex.actors.devices import Devices
from claudex.actors.edge import EdgeActor
from claudex.actors.engine_pool import EnginePool
from claudex.actors.gateway import Gateway
from claudex.actors.history import HistoryActor
from claudex.actors.previews import Previews
from claudex.actors.program_stamp import Stamp, stamp_of
from claudex.actors.services import Services
from claudex.actors.spares import Spares
from claudex.builds import packages
from claudex.builds import routes as build_routes
from claudex.builds.services import BuildServices
from claudex.builds.supervisor import Builds
from claudex.data import routes as data_routes
from claudex.data.space import Holder, Kind
from claudex.engine_setup import routes as engine_routes
from claudex.engine_setup.follower import FileFollower
from claudex.engines.demo.machine import DemoMachine
from claudex.engines.description import Engine
from claudex.net import open_files
from claudex.notifications import routes as notification_routes
from claudex.notifications.notifier import Notifier
from claudex.notifications.outbox import Outbox
from claudex.notifications.subscriptions import Subscriptions
from claudex.projects import shared_skills
from claudex.projects.snapshots import Snapshots
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import PASSING, Machine, Setup
from claudex.remote import routes as remote_routes
from claudex.review import routes as review_routes
from claudex.sandbox import Launcher, host, with_preparation
from claudex.sandbox.host_info import HostInfo
from claudex.settings import Settings
from claudex.speech import routes as speech_routes
from claudex.speech.actor import SpeechActor
from claudex.transfer import routes as transfer_routes
from claudex.usage import routes as usage_routes
from claudex.web import routes as chat_routes
from claudex.web.guard import Guard
from claudex.web.handlers import Route
from claudex.web.server import Server, listen
from claudex.worktrees import routes as worktree_routes
from claudex.worktrees import sweeping
from claudex.worktrees import upkeep as worktree_upkeep
from claudex.worktrees.checks import Checks
from claudex.worktrees.service import WorktreeService

_GOODBYE_SECONDS = 0.05  # For the last events to reach clients.


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    token: str
    mode: str


def all_routes(
    builds: Builds,
    speech: SpeechActor,
    worktrees: WorktreeService,
    follower: FileFollower,
    holders: Mapping[Kind, Holder],
    notifier: Notifier,
) -> list[Route]:
    rest = [*transfer_routes.ROUTES, *build_routes.routes(builds), *speech_routes.routes(speech)]
    rest += review_routes.ROUTES
    rest += worktree_routes.routes(worktrees)
    rest += notification_routes.routes(notifier)
    rest += usage_routes.routes()
    rest += engine_routes.routes(follower)
    rest += data_routes.routes(holders)
    return [*chat_routes.ROUTES, *remote_routes.routes(), *rest]


def host_info_of(settings: Settings, packages: Path) -> HostInfo:
    clis = settings.engines.clis(settings.named_programs)
    return HostInfo(settings.engine_environment, clis, settings.data_dir, packages, settings.e2b)


@asynccontextmanager
async def open_pool(
    settings: Settings, home: Path, launcher: Launcher | None = None
) -> AsyncIterator[EnginePool]:
    cwd, environment = folder.subfolder(home, "empty"), settings.engine_environment
    folder.remove_files(home, f"{PASSING}*")

    def equip(engine: Engine) -> tuple[Machine, Launcher]:
        command, model = settings.command_of(engine), settings.model_of(engine)
        setup = Setup(engine.identity, command[0], str(cwd), str(home), settings.ephemeral, model)
        start: Launcher = partial(host.start_as, command, engine.environment(environment))
        if engine.before_launch:
            prepare = partial(engine.before_launch, engine.environment(environment))
            start = partial(with_preparation, prepare, start)
        if engine.launch:
            start = partial(engine.launch, engine.home(environment), start)
        machine = (engine.machine if settings.live else DemoMachine)(setup)
        return engine.discreet(machine), launcher or start

    def stamp(engine: Engine) -> Stamp:
        return stamp_of(settings.command_of(engine)[0]) if settings.live else None

    spares = Spares(settings.engines, environment) if settings.live and settings.spare else None
    async with _scope() as nursery:
        yield EnginePool(nursery, settings.engines, equip, settings.idle_seconds, spares, stamp)


@asynccontextmanager
async def open_gateway(
    settings: Settings,
    launcher: Launcher | None = None,
    serve: Callable[[trio.Nursery, Gateway, list[Route]], None] | None = None,
    passing: bool = False,
) -> AsyncIterator[Gateway]:
    """Run the actors. `serve` may start tasks that serve clients, and these outlive the chats."""
    home = folder.subfolder(settings.data_dir, "live" if settings.live else "demo")
    shared_skills.clear(home)
    history, edge = HistoryActor(home / "history.sqlite3"), EdgeActor()
    activity = ActivityActor(when_quiet=memory.release)
    async with trio.open_nursery() as outer:
        outer.start_soon(_shielded, history)
        try:
            async with _scope() as serving:
                serving.start_soon(edge.run)
                serving.start_soon(activity.run)
                async with (
                    open_pool(settings, home, launcher) as pool,
                    _scope() as for_chats,
                    _scope() as for_features,
                ):
                    worktrees = await _open_worktrees(for_features, settings, history, edge)
                    services = Services(
                        history,
                        edge,
                        activity,
                        AlarmClock(),
                        Devices(settings.data_dir / "devices"),
                        Previews(),
                        pool,
                        Snapshots(folder.subfolder(home, "snapshots"), settings.data_dir),
                        settings.engines,
                        settings.models,
                        settings.engine_environment,
                        home,
                        not settings.live,
                        settings.silence_seconds,
                        settings.idle_seconds,
                        worktrees,
                    )
                    await snapshot_upkeep.recover(services)
                    for_features.start_soon(snapshot_upkeep.run, services)
                    gateway = Gateway(Chats(for_chats, services))
                    # A passing gateway would start another chat's turn only to cut it short.
                    for_features.start_soon(partial(gateway.chats.end_waits, stored=not passing))
                    notifier = _notifier(settings, gateway)
                    routes = await _start_features(
                        for_features, settings, gateway.chats, worktrees, notifier
                    )
                    if not passing:  # That one would be gone before it could deliver.
                        for_features.start_soon(notifier.run)
                    if serve:
                        serve(serving, gateway, routes)
                    yield gateway
                await trio.sleep(_GOODBYE_SECONDS)
        finally:
            history.close()


@asynccontextmanager
async def open_server(settings: Settings, *, passing: bool = False) -> AsyncIterator[Address]:
    """Hold the data folder and serve it. Raises folder.Locked if another process has it."""
    settings = replace(settings, spare=settings.spare and not passing)
    open_files.raise_limit()
    with folder.lock(settings.data_dir) as publish:
        token = settings.token or folder.token(settings.data_dir)
        settings = replace(settings, token=token)
        async with await listen(settings.port) as listener:
            port = listener.socket.getsockname()[1]

            def serve(nursery: trio.Nursery, gateway: Gateway, routes: list[Route]) -> None:
                guard = Guard(port, token, gateway.services.devices, settings.reach)
                nursery.start_soon(Server(guard, gateway, routes).run, listener)

            async with open_gateway(settings, serve=serve, passing=passing) as gateway:
                owner = folder.LockOwner(os.getpid(), port, gateway.mode, passing)
                publish(owner)
                for provider, model in settings.models.items():
                    gateway.services.pool.keep_spare(provider, model)
                yield Address(owner.url, token, gateway.mode)


async def _open_worktrees(
    nursery: trio.Nursery, settings: Settings, history: HistoryActor, edge: EdgeActor
) -> WorktreeService:
    home = (settings.worktrees_dir or settings.data_dir / "worktrees").resolve()
    environment = settings.engine_environment
    checks = Checks(nursery, history, edge, environment)
    worktrees = WorktreeService(home, history, settings.engines, environment, checks)
    await worktree_upkeep.recover(worktrees)
    return worktrees


def _notifier(settings: Settings, gateway: Gateway) -> Notifier:
    services = gateway.services
    browsers = Subscriptions(
        settings.data_dir / "push.json", services.devices, settings.token or ""
    )
    route = host_info_of(settings, services.home).route()
    return Notifier(gateway, Outbox(browsers, settings.notify, settings.reach.public_url, route))


async def _start_features(
    nursery: trio.Nursery,
    settings: Settings,
    chats: Chats,
    worktrees: WorktreeService,
    notifier: Notifier,
) -> list[Route]:
    home, start = chats.services.home, partial(host.start, settings.engine_environment)
    speech = SpeechActor(settings.speech.model, start, home, settings.idle_seconds)
    nursery.start_soon(speech.run)
    host_info = host_info_of(settings, packages.folder(home / "packages"))
    services = BuildServices(
        chats.services,
        chats,
        host_info,
        settings.images,
        settings.prompts,
        settings.browsers,
        settings.netlify,
    )
    builds = Builds(nursery, services)
    await builds.recover()
    follower = FileFollower(chats.services, settings.engines_file, settings.current_engines)
    with suppress(Refusal):  # A full disk must not keep the history from being read.
        await follower.match_accounts()
    nursery.start_soon(follower.run)
    holders: dict[Kind, Holder] = {
        "builds": Holder(lambda: [home / "builds"], builds.sweep),
        "packages": Holder(lambda: [home / "packages"], partial(packages.sweep, home / "packages")),
        "worktrees": Holder(lambda: [worktrees.home], partial(sweeping.sweep, worktrees, chats)),
    }
    return all_routes(builds, speech, worktrees, follower, holders, notifier)


@asynccontextmanager
async def _scope() -> AsyncIterator[trio.Nursery]:
    """A nursery whose tasks end with its block."""
    async with trio.open_nursery() as nursery:
        yield nursery
        nursery.cancel_scope.cancel()


async def _shielded(history: HistoryActor) -> None:
    with trio.CancelScope(shield=True):
        await history.run()
