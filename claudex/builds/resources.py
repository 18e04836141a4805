"""What one build holds while it is awake: its sandbox, checkpoints, preview and replays."""

import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import trio

from claudex.builds import checks, packages
from claudex.builds.checkpoints import Checkpoints
from claudex.builds.checkpoints.repository import Repository
from claudex.builds.checks.leaks import Scanner
from claudex.builds.idle import Rest
from claudex.builds.preview import live, replay
from claudex.builds.records import Build, Checkpoint, SandboxKind, Template
from claudex.builds.services import BuildServices
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Machine
from claudex.protocol.records import Message, Provider, Words
from claudex.sandbox.kinds import node_problem, sandbox_for
from claudex.sandbox.meter import Meter, Reading

_MAX_REPLAYS = 12


class Doing(Message, frozen=True):
    words: Words | None


class Found(Message, frozen=True):
    checkpoints: list[Checkpoint]
    head: str


class Checked(Message, frozen=True):
    commit: str
    errors: tuple[str, ...]


class Metered(Message, frozen=True):
    reading: Reading


class Workshop:
    """It never changes the build's record: it tells the BuildActor, which does."""

    def __init__(
        self,
        build: Build,
        services: BuildServices,
        live: live.Preview,
        nursery: trio.Nursery,
        tell: Callable[[Message], Awaitable[None]],
    ) -> None:
        home, host_info = services.home, services.host_info
        self.folder = home / "builds" / build.build_id
        self.sandbox = sandbox_for(build.sandbox, self.folder, host_info)
        self.repository = Repository(self.folder / "checkpoints.git")
        known = (point.commit for point in build.checkpoints)
        self.checkpoints = Checkpoints(
            self.sandbox, self.repository, known, build.head, self._found
        )
        self.preview = live
        self.tell = tell
        self.machines: dict[Provider, Machine] = {}
        self._packages = home / "packages"
        self._sandbox_in = lambda folder: sandbox_for(build.sandbox, folder, host_info)
        self._nursery = nursery
        self._template: Template | None = None
        self._furnished = False
        self._waking = False
        self._furnishing = trio.Lock()
        self._checking = trio.Lock()  # One at a time, as each takes a whole processor.
        self._replays: dict[str, tuple[str, trio.CancelScope]] = {}
        self._rest = Rest(services.idle_seconds)
        if meter := self.sandbox.meter:
            live.visited = self._visited
            nursery.start_soon(self._report, meter)
            nursery.start_soon(self._pause_when_idle)

    def stays(self, *, busy: bool) -> bool:
        """Whether the build stays awake, so that a visit can resume a sandbox that has paused."""
        self._rest.mark(busy=busy)
        return self.sandbox.meter is not None

    async def furnish(self, template: Template) -> None:
        """Make sure of the sandbox, the template, its packages and the preview."""
        self._template = template
        self._rest.put_off()
        async with self._furnishing:
            meter = self.sandbox.meter
            if self._furnished and (not meter or await meter.steady() == "running"):
                return
            self._furnished = False
            await trio.Path(self.folder / "sites").mkdir(0o700, parents=True, exist_ok=True)
            await self.sandbox.resume()
            await self.checkpoints.open(template)
            if template == "react":  # A remote one's image has the shared packages.
                await (packages.replenish(self.sandbox) if meter else self._install())
            self.preview.show(self.sandbox, template)
            self._furnished = True
            self._rest.put_off()

    async def check(self, template: Template, commit: str) -> tuple[str, ...]:
        async with self._checking:
            source = await self.repository.archive(commit)
            return tuple(await checks.check(self.sandbox, template, source, self._site(commit)))

    async def view(self, template: Template, checkpoint: Checkpoint) -> dict[str, str]:
        """The URL of a checkpoint, built outside the workspace and kept by its commit."""
        commit, site = checkpoint.commit, self._site(checkpoint.commit)
        if not await trio.Path(site).exists():
            await self.furnish(template)
            errors = await self.check(template, commit)
            if checkpoint.errors is None:
                await self.tell(Checked(commit, errors))
            if not await trio.Path(site).exists():
                cause = " ".join(errors)
                raise Refusal("conflict", "This version cannot be shown: {cause}", cause=cause)
        if commit not in self._replays:
            listener, scope = await live.listen(None), trio.CancelScope()
            self._nursery.start_soon(_serve, listener, site, scope)
            self._replays[commit] = f"http://127.0.0.1:{listener.socket.getsockname()[1]}/", scope
        self._replays[commit] = self._replays.pop(commit)
        if len(self._replays) > _MAX_REPLAYS:
            self._replays.pop(next(iter(self._replays)))[1].cancel()
        return {"url": self._replays[commit][0]}

    async def restore(self, template: Template, checkpoint: Checkpoint) -> None:
        await self.furnish(template)
        await self.checkpoints.restore(checkpoint)

    async def refuse_leaks(self, revisions: list[str]) -> None:
        scanner = Scanner(await self.sandbox.credentials())
        if scanner.secrets:
            scanner.feed(await self.repository.contents(revisions))
            await self.checkpoints.stream_files(scanner.feed)
        scanner.check()

    async def export(self, template: Template, kind: str, head: str | None = None) -> bytes:
        await self.furnish(template)
        head = head or self.checkpoints.head
        await self.refuse_leaks([head if kind == "git" else f"{head}^{{tree}}"])
        return await (
            self.repository.bundle(head) if kind == "git" else self.repository.archive(head, "zip")
        )

    async def destroy(self) -> None:
        await self.sandbox.destroy()
        await trio.to_thread.run_sync(lambda: shutil.rmtree(self.folder, ignore_errors=True))

    async def _report(self, meter: Meter) -> None:
        try:
            async for reading in meter.readings():
                if reading.state == "lost":
                    self.preview.hide()
                await self.tell(Metered(reading))
        finally:
            if meter.reading.state == "reconnecting":  # Or a shutdown would wait for E2B to return.
                await self.sandbox.pause()

    async def _pause_when_idle(self) -> None:
        """An open page does not keep it running: a tab may be left open for days."""
        while True:
            await self._rest.wait()
            async with self._furnishing:
                if self._rest.due:
                    self._furnished = False
                    self.preview.hide()
                    await self.sandbox.pause()

    def _visited(self) -> None:
        async def wake(template: Template) -> None:
            with suppress(Refusal):  # The meter says why.
                await self.furnish(template)
            self._waking = False

        if self._template and not self._waking:  # Even while it pauses, or the visit would be lost.
            self._waking = True
            self._nursery.start_soon(wake, self._template)

    async def _install(self) -> None:
        def progress(number: int) -> None:
            words = Words.of(
                "installing", "Installing packages, once: {number} so far", number=number
            )
            self._nursery.start_soon(self.tell, Doing(words))

        try:
            await packages.ensure(self._packages, self._sandbox_in, progress)
        finally:
            self._nursery.start_soon(self.tell, Doing(None))

    async def _found(self, checkpoints: list[Checkpoint], head: str) -> None:
        await self.tell(Found(checkpoints, head))

    def _site(self, commit: str) -> Path:
        return self.folder / "sites" / commit


async def template_problems(
    services: BuildServices, kind: SandboxKind | None = None
) -> dict[Template, Words | None]:
    """For each template, best first, why it cannot be used."""
    if services.simulated:
        return {"react": Words.of("demo", "The demo builds only static pages."), "static": None}
    remote = str(kind) == "e2b"  # It has a Node of its own.
    return {"react": None if remote else await node_problem(services.host_info), "static": None}


async def usable_templates(
    services: BuildServices, kind: SandboxKind | None = None
) -> list[Template]:
    problems = await template_problems(services, kind)
    return [name for name, problem in problems.items() if not problem]


async def _serve(listener: trio.SocketListener, site: Path, scope: trio.CancelScope) -> None:
    with scope:
        async with listener:
            await replay.serve_site(listener, site)
