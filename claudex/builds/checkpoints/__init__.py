"""Moves commits between a sandbox's workspace and the repository outside it."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from importlib import resources

import trio

from claudex.builds import templates
from claudex.builds.checkpoints.repository import Repository
from claudex.builds.records import Checkpoint, Template
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import Sandbox, commands

Found = Callable[[list[Checkpoint], str], Awaitable[None]]

_LOST = 3
_COMMITS = re.compile(rb"[0-9a-f]{40}( [0-9a-f]{40})*")


class Checkpoints:
    """`found` is called with the new checkpoints, and the head, whenever either changes."""

    def __init__(
        self,
        sandbox: Sandbox,
        repository: Repository,
        known: Iterable[str],
        head: str | None,
        found: Found,
    ) -> None:
        self.known = list(known)
        self.head = head or ""
        self.script: tuple[str, ...] = ()  # The command line of boundary.sh, less its verb.
        self.turn = trio.Lock()  # Held by whoever may change the workspace: a run, or Claudex.
        self._sandbox = sandbox
        self._repository = repository
        self._found = found

    async def open(self, template: Template) -> None:
        """Make sure of the workspace: the template at first, later whatever was last there."""
        source = resources.files(__package__).joinpath("boundary.sh").read_bytes()
        path = await self._sandbox.provide("boundary.sh", source)
        self.script = ("sh", path, self._sandbox.workspace, f"{self._sandbox.home}/hook-reports")
        if self.head:
            await self.settle()
        else:
            first = await self._repository.begin(
                templates.files(template), "Start from the template"
            )
            await self._run("fill", first, stdin=await self._repository.pack(first))
            await self._keep([first], first)

    async def settle(self) -> None:
        """The fuse: commit what is left and copy everything out. No engine may be running."""
        done = await self._run("settle", stdin=self._exclusions(), or_lost=True)
        if done.status == _LOST:
            await self._run("fill", self.head, stdin=await self._repository.pack(self.head))
            done = await self._run("settle", stdin=self._exclusions())
        await self._take(done.stdout)

    async def follow(self) -> None:
        """Copy commits out as the engine makes them. What this misses, `settle` finds."""
        spawn = Spawn((*self.script, "watch"), self._sandbox.workspace)
        async with self._sandbox.start(spawn) as watcher:
            async for _ in watcher.stdout:
                try:
                    await self._take((await self._run("look", stdin=self._exclusions())).stdout)
                except Refusal:  # The engine was in the middle of something.
                    continue

    async def restore(self, checkpoint: Checkpoint) -> None:
        await self.settle()
        pack = await self._repository.pack(checkpoint.commit)
        await self._run("restore", checkpoint.commit, f"Restore: {checkpoint.subject}", stdin=pack)
        await self.settle()

    async def add(self, files: Mapping[str, bytes | None], subject: str) -> None:
        """Write these files in a commit of their own; None removes one. Settle first."""
        commit = await self._repository.commit(self.head, files, subject)
        await self._run("advance", commit, stdin=await self._repository.pack(commit, self.head))
        await self.settle()

    async def stream_files(self, sink: Callable[[bytes], None]) -> None:
        """Pass on the workspace's files as a tar, those that git ignores included."""
        await commands.run(self._sandbox, (*self.script, "files"), sink=sink)

    async def _take(self, report: bytes) -> None:
        names, _, pack = report.partition(b"\n")
        if not _COMMITS.fullmatch(names):
            raise _unsaved("its commits could not be listed")
        head, *new = names.decode().split()
        if new:
            await self._repository.receive(pack)
        if new or head != self.head:
            await self._keep(list(dict.fromkeys([*new, head])), head)

    async def _keep(self, commits: list[str], head: str) -> None:
        with trio.CancelScope(shield=True):
            new = [await self._repository.keep(c) for c in commits if c not in self.known]
            self.known += [checkpoint.commit for checkpoint in new]
            self.head = head
            await self._found(new, head)

    def _exclusions(self) -> bytes:
        return "".join(f"^{commit}\n" for commit in self.known).encode()

    async def _run(self, *args: str, stdin: bytes, or_lost: bool = False) -> commands.Done:
        done = await commands.run(self._sandbox, (*self.script, *args), stdin=stdin)
        if done.status and not (or_lost and done.status == _LOST):
            raise _unsaved(done.stderr)
        return done


def _unsaved(cause: str) -> Refusal:
    return Refusal("conflict", "The page's files could not be saved: {cause}", cause=cause)
