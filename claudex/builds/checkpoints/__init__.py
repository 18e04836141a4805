"""Moves commits between a sandbox's workspace and the repository outside it."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib import resources

import trio

from claudex.builds import templates
from claudex.builds.checkpoints import marks
from claudex.builds.checkpoints.repository import Repository
from claudex.builds.messages import CheckpointsSaved
from claudex.builds.records import Build, Checkpoint, Template
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import Sandbox, commands

_LOST = 3  # The script's exit status when the workspace has lost its repository.
_COMMITS = re.compile(rb"[0-9a-f]{40}( [0-9a-f]{40})*")


class Checkpoints:
    def __init__(
        self,
        sandbox: Sandbox,
        repository: Repository,
        build: Build,
        send: Callable[[CheckpointsSaved], Awaitable[None]],
    ) -> None:
        self.known = [checkpoint.commit for checkpoint in build.checkpoints]
        self.head = build.head or ""
        self.script: tuple[str, ...] = ()  # The command line of boundary.sh, less its verb.
        self.lock = trio.Lock()  # Held by whoever may change the workspace: a run, or Claudex.
        self._sandbox = sandbox
        self._repository = repository
        self._send = send

    async def open(self, template: Template) -> None:
        """Make sure of the workspace: the template at first, later whatever was last there."""
        source = resources.files(__package__).joinpath("boundary.sh").read_bytes()
        path = await self._sandbox.provide("boundary.sh", source)
        self.script = ("sh", path, self._sandbox.workspace, f"{self._sandbox.home}/hook-reports")
        if self.head:
            await self.save_all()
        else:
            first = await self._repository.create(
                templates.files(template), "Start from the template"
            )
            await self._run("fill", first, stdin=await self._repository.pack(first))
            await self._record([first], first)

    async def save_all(self) -> None:
        """Commit what is uncommitted and copy everything out. No engine may be running."""
        done = await self._run("save", stdin=self._exclusions(), allow_lost=True)
        if done.status == _LOST:
            await self._run("fill", self.head, stdin=await self._repository.pack(self.head))
            done = await self._run("save", stdin=self._exclusions())
        await self._receive(done.stdout)

    async def watch(self) -> None:
        """Copy commits out as the engine makes them. What this misses, `save_all` finds."""
        spawn = Spawn((*self.script, "watch"), self._sandbox.workspace)
        async with self._sandbox.start(spawn) as watcher:
            async for _ in watcher.stdout:
                try:
                    await self._receive((await self._run("look", stdin=self._exclusions())).stdout)
                except Refusal:  # The engine was in the middle of something.
                    continue

    async def restore(self, checkpoint: Checkpoint) -> None:
        await self.save_all()
        pack = await self._repository.pack(checkpoint.commit)
        await self._run("restore", checkpoint.commit, marks.restoring(checkpoint), stdin=pack)
        await self.save_all()

    async def revert(self, commits: Sequence[str], message: str) -> bool:
        """Take these back in one commit. False, with nothing changed, if others build on them."""
        done = await commands.run(self._sandbox, (*self.script, "revert", message, *commits))
        await self.save_all()
        return not done.status

    async def add(self, files: Mapping[str, bytes | None], subject: str) -> None:
        """Write these files in a commit of their own; None removes one. Call `save_all` first."""
        commit = await self._repository.commit(self.head, files, subject)
        await self._run("advance", commit, stdin=await self._repository.pack(commit, self.head))
        await self.save_all()

    async def stream_files(self, sink: Callable[[bytes], None]) -> None:
        """Pass on the workspace's files as a tar, those that git ignores included."""
        await commands.run(self._sandbox, (*self.script, "files"), sink=sink)

    async def _receive(self, report: bytes) -> None:
        names, _, pack = report.partition(b"\n")
        if not _COMMITS.fullmatch(names):
            raise _save_failed("its commits could not be listed")
        head, *new = names.decode().split()
        if new:
            await self._repository.receive(pack)
        if new or head != self.head:
            await self._record(list(dict.fromkeys([*new, head])), head)

    async def _record(self, commits: list[str], head: str) -> None:
        with trio.CancelScope(shield=True):
            new = [await self._repository.add_checkpoint(c) for c in commits if c not in self.known]
            self.known += [checkpoint.commit for checkpoint in new]
            self.head = head
            await self._send(CheckpointsSaved(new, head))

    def _exclusions(self) -> bytes:
        return "".join(f"^{commit}\n" for commit in self.known).encode()

    async def _run(self, *args: str, stdin: bytes, allow_lost: bool = False) -> commands.Result:
        done = await commands.run(self._sandbox, (*self.script, *args), stdin=stdin)
        if done.status and not (allow_lost and done.status == _LOST):
            raise _save_failed(done.stderr)
        return done


def _save_failed(cause: str) -> Refusal:
    return Refusal("conflict", "The page's files could not be saved: {cause}", cause=cause)
