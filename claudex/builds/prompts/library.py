"""Finding a prompt: in Langfuse, else in a file of the user's, else among the bundled ones."""

import hashlib
from functools import cache
from importlib import resources
from pathlib import Path

import trio
from msgspec.structs import replace

from claudex.builds.prompts import COORDINATOR, RUN_POLICY
from claudex.builds.prompts.langfuse import Langfuse
from claudex.builds.prompts.settings import PromptSettings
from claudex.builds.prompts.text import MAX_BYTES, Prompt, validate
from claudex.builds.records import PromptUsed
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Words
from claudex.sandbox.network.route import Route


class Prompts:
    def __init__(
        self, settings: PromptSettings, home: Path, route: Route, nursery: trio.Nursery
    ) -> None:
        self._settings = settings
        self._langfuse = Langfuse(settings, home / "prompt-copies", route, nursery)

    async def prefetch(self) -> None:
        """Ask ahead, so that the first run has less to wait for."""
        if self._settings.public_key:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self.get, RUN_POLICY)
                nursery.start_soon(self.get, COORDINATOR)

    async def get(self, name: str) -> Prompt:
        """Never fails, and waits 1.5 s at most. What went wrong is in `problems`."""
        settings = self._settings
        prompt: Prompt | None = None
        problems: list[Words] = []
        if settings.public_key or settings.secret_key:
            choice = settings.run if name == RUN_POLICY else settings.coordinator
            prompt, problem = await self._langfuse.get(name, choice)
            problems += [problem] if problem else []
        if not prompt:
            try:
                prompt = await trio.to_thread.run_sync(_from_file, settings, name)
            except Refusal as refusal:
                problems.append(refusal.failure)
        used, text = prompt or _bundled(name)
        return Prompt(replace(used, problems=tuple(problems)), text)


def _from_file(settings: PromptSettings, name: str) -> Prompt | None:
    """None if the user has not written this one."""
    if not (folder := settings.folder):
        return None
    path = folder / f"{name}.md"
    with os_errors("bad_request", "{name} cannot be read: {cause}", name=path):
        if not path.exists() and (folder.is_dir() or not settings.folder_named):
            return None
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    text = validate(data, str(path))
    return Prompt(PromptUsed(name, _version("file", text), "file"), text)


@cache
def _bundled(name: str) -> Prompt:
    text = resources.files(__package__).joinpath(f"{name}.md").read_text("utf-8").strip()
    return Prompt(PromptUsed(name, _version("bundled", text)), text)


def _version(source: str, text: str) -> str:
    return f"{source}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
