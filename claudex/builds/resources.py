"""What one build holds while it is awake: its sandbox, checkpoints, preview and prompts."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import trio
from msgspec.structs import replace

from claudex.actors.mailbox import Mailbox
from claudex.builds import checks, demo, error_text, packages, settings
from claudex.builds import messages as m
from claudex.builds.checkpoints import Checkpoints
from claudex.builds.checkpoints.repository import Repository
from claudex.builds.checks import browser
from claudex.builds.checks.leaks import Scanner
from claudex.builds.demo_machine import DemoBuilderMachine
from claudex.builds.idle import IdleTimer
from claudex.builds.preview import live, replay
from claudex.builds.prompts.library import Prompts
from claudex.builds.records import Build, Checkpoint, Template
from claudex.builds.services import BuildServices
from claudex.protocol.failures import Refusal, storage_errors
from claudex.protocol.machine import Machine, Setup
from claudex.protocol.records import Failure, Provider, Words
from claudex.sandbox import SandboxedCli
from claudex.sandbox.accounts import NoKey
from claudex.sandbox.kinds import sandbox_for
from claudex.sandbox.meter import Meter

T = TypeVar("T")

_MAX_REPLAYS = 12


class BuildResources:
    def __init__(
        self,
        build: Build,
        services: BuildServices,
        listener: trio.SocketListener,
        nursery: trio.Nursery,
        mailbox: Mailbox[Any],
    ) -> None:
        self.services = services
        self.nursery = nursery
        self._mailbox = mailbox
        self._sandbox_in = partial(sandbox_for, build.sandbox, host_info=services.host_info)
        self.send = mailbox.send  # To the BuildActor.
        self.folder = services.core.home / "builds" / build.build_id
        self.sandbox = self._sandbox_in(self.folder)
        self.repository = Repository(self.folder / "checkpoints.git")
        self.checkpoints = Checkpoints(self.sandbox, self.repository, build, self.send)
        self.preview = live.Preview(listener, self.preview_changed, self._visited)
        self.browser = settings.find_browser(services.browsers, services.host_info.environment)
        self.route = services.host_info.route()
        self.prompts = Prompts(services.prompts, services.core.home, self.route, nursery)
        self.idle_timer = IdleTimer(services.core.idle_seconds)
        self._machines: dict[tuple[Provider, str], Machine] = {}
        self._template: Template | None = None
        self._ready = self._waking = False
        self._preparing = trio.Lock()
        self._checking = trio.Lock()  # One at a time, as each takes a whole processor.
        self._replays: dict[str, tuple[str, trio.CancelScope]] = {}
        nursery.start_soon(self._serve_preview)
        if not build.simulated:
            nursery.start_soon(self.prompts.prefetch)
        if meter := self.sandbox.meter:
            nursery.start_soon(self._report_meter, meter)
            nursery.start_soon(self._pause_when_idle)

    async def attempt(self, work: Callable[[], Awaitable[T]]) -> T | Failure:
        """Its result, or why it was refused. A fault of the disk counts as a refusal."""
        try:
            with storage_errors(self.folder):
                return await work()
        except* Refusal as refusals:
            problem = Refusal.first_of(refusals).failure
        return problem

    async def prepare(self, template: Template) -> None:
        """Make sure of the sandbox, the template, its packages and the preview."""
        self._template = template
        self.idle_timer.restart()
        async with self._preparing:
            meter = self.sandbox.meter
            if self._ready and (not meter or await meter.steady() == "running"):
                return
            self._ready = False
            await trio.Path(self.folder / "sites").mkdir(0o700, parents=True, exist_ok=True)
            await self.sandbox.resume()
            await self.checkpoints.open(template)
            if template == "react":  # A remote one's image has the shared packages.
                await (packages.install_extras(self.sandbox) if meter else self._install())
            self.preview.show(self.sandbox, template)
            self._ready = True
            self.idle_timer.restart()

    @asynccontextmanager
    async def engine(self, build: Build) -> AsyncIterator[tuple[Machine, SandboxedCli]]:
        sandbox, engine = self.sandbox, self.services.core.engines[build.provider]
        if build.simulated:
            argv = (sandbox.python, "-I", await sandbox.provide("demo.zip", demo.archive()))
            yield DemoBuilderMachine(engine.identity, argv), SandboxedCli(argv[0], sandbox.start)
            return
        async with AsyncExitStack() as stack:
            site = await self._start_site(stack, build)
            if engine.launch and (site.walls or not sandbox.confined):  # It has the user's home.
                home = engine.home(self.services.host_info.environment)
                site = replace(site, launcher=partial(engine.launch, home, site.launcher))
            # The machine lasts, for what it has learnt of its CLI. Each run has a new process.
            workspace = site.walls.workspace if site.walls else sandbox.workspace
            setup = Setup(engine.identity, site.program, workspace, str(self.folder))
            machine = engine.discreet(engine.machine(setup))
            yield self._machines.setdefault((build.provider, site.program), machine), site

    async def _start_site(self, stack: AsyncExitStack, build: Build) -> SandboxedCli:
        """Without a key, bubblewrap gives way to `native`, whose other processes are the same."""
        host_info, provider = self.services.host_info, build.provider
        if build.sandbox != "native":
            try:
                return await stack.enter_async_context(self.sandbox.engine(provider))
            except NoKey:
                if build.sandbox != "bubblewrap":
                    raise
            self._machines.clear()
            await self.send(m.WentNative(self.services.core.engines.name_of(provider)))
        native = sandbox_for("native", self.folder, host_info)
        return await stack.enter_async_context(native.engine(provider))

    async def check(self, template: Template, commit: str) -> tuple[str, ...]:
        """Check one commit, and tell the actor. Where there is a browser, it loads the site too."""
        async with self._checking:
            source, site = await self.repository.archive(commit), self._site(commit)
            errors = await checks.check(self.sandbox, template, source, site)
            if self.browser and await trio.Path(site).exists():
                environment = self.services.host_info.environment
                found = await browser.look(self.browser, environment, site, template == "react")
                errors = error_text.stable([*errors, *found.errors])
                for width, picture in found.screenshots.items():
                    await trio.Path(f"{site}.{width}.jpg").write_bytes(picture)
        await self.send(m.CommitChecked(commit, tuple(errors)))
        return tuple(errors)

    async def prepare_and_check(self, template: Template, commit: str) -> tuple[str, ...]:
        if template != "static":  # Only a site that must be built needs the sandbox.
            await self.prepare(template)
        return await self.check(template, commit)

    async def screenshots(self, commit: str) -> dict[str, bytes]:
        """By their names. Only a version in which the browser found errors has any."""
        files = {width: trio.Path(f"{self._site(commit)}.{width}.jpg") for width in browser.WIDTHS}
        return {f"{w}.jpg": await f.read_bytes() for w, f in files.items() if await f.exists()}

    async def replay(self, template: Template, checkpoint: Checkpoint) -> dict[str, str]:
        """The URL of a checkpoint, built outside the workspace and kept by its commit."""
        site = await self.built(template, commit := checkpoint.commit)
        if commit not in self._replays:
            listener, scope = await live.listen(None), trio.CancelScope()
            self.nursery.start_soon(self._serve_replay, listener, site, scope)
            self._replays[commit] = live.url_of(listener), scope
        self._replays[commit] = self._replays.pop(commit)
        if len(self._replays) > _MAX_REPLAYS:
            self._replays.pop(next(iter(self._replays)))[1].cancel()
        return {"url": self._replays[commit][0]}

    async def built(self, template: Template, commit: str) -> Path:
        """The folder with the site of a commit, which need not be a checkpoint."""
        site = trio.Path(self._site(commit))
        if not await site.exists():
            cause = " ".join(await self.prepare_and_check(template, commit))
            if not await site.exists():
                raise Refusal("conflict", "This version cannot be shown: {cause}", cause=cause)
        return Path(site)

    async def refuse_leaks(self, revisions: list[str]) -> None:
        scanner = Scanner(await self.sandbox.credentials())
        if scanner.secrets:
            scanner.feed(await self.repository.contents(revisions))
            await self.checkpoints.stream_files(scanner.feed)
        scanner.check()

    async def collect_work(self, template: Template) -> None:
        """Copy out what a run left that ended without doing so, as in a crash."""
        async with self.checkpoints.lock:
            await self.prepare(template)
            await self.checkpoints.save_all()
            await self.send(m.EngineStopped(None))

    def preview_changed(self) -> None:
        with suppress(Refusal):
            self._mailbox.post(m.PreviewChanged())

    async def _serve_preview(self) -> None:
        with self.services.core.previews.serving(self.preview.url):
            await self.preview.run()

    async def _serve_replay(
        self, listener: trio.SocketListener, site: Path, scope: trio.CancelScope
    ) -> None:
        with scope, self.services.core.previews.serving(live.url_of(listener)):
            async with listener:
                await replay.serve_site(listener, site)

    async def _report_meter(self, meter: Meter) -> None:
        try:
            async for reading in meter.readings():
                if reading.state == "lost":
                    self.preview.hide()
                await self.send(m.MeterRead(reading))
        finally:
            if meter.reading.state == "reconnecting":  # Or a shutdown would wait for E2B to return.
                await self.sandbox.pause()

    async def _pause_when_idle(self) -> None:
        """An open page does not keep it running: a tab may be left open for days."""
        while True:
            await self.idle_timer.wait()
            async with self._preparing:
                if self.idle_timer.due:
                    self._ready = False
                    self.preview.hide()
                    await self.sandbox.pause()

    def _visited(self) -> None:
        async def wake(template: Template) -> None:
            with suppress(Refusal):  # The meter says why.
                await self.prepare(template)
            self._waking = False

        # Even while it pauses, or the visit would be lost.
        if self.sandbox.meter and self._template and not self._waking:
            self._waking = True
            self.nursery.start_soon(wake, self._template)

    async def _install(self) -> None:
        def progress(number: int) -> None:
            words = Words.of(
                "installing", "Installing packages, once: {number} so far", number=number
            )
            self.nursery.start_soon(self.send, m.ActivityChanged(words))

        try:
            await packages.ensure(self.services.core.home / "packages", self._sandbox_in, progress)
        finally:
            self.nursery.start_soon(self.send, m.ActivityChanged(None))

    def _site(self, commit: str) -> Path:
        return self.folder / "sites" / commit
