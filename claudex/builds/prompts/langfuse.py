"""Prompts from Langfuse. One file for each is both the cache and the last good copy.

Its SDK would bring pydantic and OpenTelemetry with it, for the sake of one GET.
"""

import base64
import hashlib
import logging
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

import msgspec
import trio

from claudex.builds.prompts.settings import PromptSettings
from claudex.builds.prompts.text import Prompt, validate
from claudex.builds.records import PromptUsed
from claudex.builds.service_client import Service
from claudex.folder import replace_file
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Words
from claudex.sandbox.network.route import Route

FRESH_SECONDS = 60  # As in Langfuse's own SDKs.
WAIT_SECONDS = 0.75  # A run must start within 2 s, and its engine takes a good part of that.
FIRST_WAIT_SECONDS = 1.5  # With no copy to fall back on, more is lost by giving up.

_CLOUD = "https://cloud.langfuse.com"
_FETCH_SECONDS = 20
_MAX_ANSWER = 2_000_000

log = logging.getLogger(__name__)


class _Message(msgspec.Struct):
    content: str = ""  # A placeholder has none.


class _Response(msgspec.Struct):
    version: int
    prompt: str | list[_Message]


class _Copy(msgspec.Struct):
    version: int
    text: str
    fetched_at: float


@dataclass(slots=True)
class _Fetch:
    """It outlives the wait for it, so that an answer that comes late serves the next run."""

    deadline: float
    done: trio.Event = field(default_factory=trio.Event)
    copy: _Copy | None = None
    problem: Words | None = None

    def finish(self, copy: _Copy | None, problem: Words | None) -> None:
        self.copy, self.problem = copy, problem
        self.done.set()


class Langfuse:
    def __init__(
        self, settings: PromptSettings, folder: Path, route: Route, nursery: trio.Nursery
    ) -> None:
        keys = base64.b64encode(f"{settings.public_key}:{settings.secret_key}".encode()).decode()
        self._service = Service("Langfuse", settings.base_url or _CLOUD, route, f"Basic {keys}")
        self._settings = settings
        self._folder = trio.Path(folder)
        self._nursery = nursery
        self._fetches: dict[str, _Fetch] = {}

    async def get(self, name: str, choice: str) -> tuple[Prompt | None, Words | None]:
        """The best that there is of this label or version, and why it is not fresh."""
        if not (self._settings.public_key and self._settings.secret_key):
            return None, Words.of(
                "auth", "Langfuse needs both `LANGFUSE_PUBLIC_KEY` and `LANGFUSE_SECRET_KEY`."
            )
        copy, problem = await self._stored(name, choice), None
        age = time.time() - copy.fetched_at if copy else math.inf
        if not 0 <= age < FRESH_SECONDS:
            if not (fetch := self._fetches.get(name)) or fetch.done.is_set():
                fetch = self._fetches[name] = _Fetch(trio.current_time() + WAIT_SECONDS)
                self._nursery.start_soon(self._refresh, fetch, name, choice)
            with (
                trio.move_on_at(fetch.deadline) if copy else trio.move_on_after(FIRST_WAIT_SECONDS)
            ):
                await fetch.done.wait()
            problem = fetch.problem if fetch.done.is_set() else self._service.timed_out().failure
            copy = fetch.copy or await self._stored(name, choice)
        if not copy:
            return None, problem
        used = PromptUsed(name, str(copy.version), "copy" if problem else "langfuse")
        return Prompt(used, copy.text), problem

    async def _refresh(self, fetch: _Fetch, name: str, choice: str) -> None:
        path, copy, problem = self._path(name, choice), None, None
        try:
            if copy := await self._ask(name, choice):
                data = msgspec.json.encode(copy)
                await trio.to_thread.run_sync(replace_file, Path(path), data, 0o600)
            else:
                problem = Words.of(
                    "not_found",
                    "Langfuse has no prompt “{name}” with the label or version “{choice}”.",
                    name=name,
                    choice=choice,
                )
                await path.unlink(missing_ok=True)  # Someone withdrew it.
        except Refusal as refusal:
            problem = refusal.failure
        except OSError as error:
            log.warning("The copy of a prompt could not be updated: %s", error)
        fetch.finish(copy, problem)

    async def _ask(self, name: str, choice: str) -> _Copy | None:
        service = self._service
        query = urlencode({"version" if choice.isdecimal() else "label": choice})
        url = f"{service.base}/api/public/v2/prompts/{quote(name, safe='')}?{query}"
        answer = await service.request(url, limit=_MAX_ANSWER, seconds=_FETCH_SECONDS)
        if answer.status in (401, 403):
            raise Refusal(
                "auth",
                "Langfuse refused your keys. Check `LANGFUSE_PUBLIC_KEY` and "
                "`LANGFUSE_SECRET_KEY`, and that `LANGFUSE_BASE_URL` is their region.",
            )
        # A 404 that is not in JSON comes from a proxy or a wrong address, and withdraws nothing.
        if answer.status == 404 and answer.body.startswith(b"{"):
            return None
        response = service.decode(answer, _Response)
        if not isinstance(text := response.prompt, str):
            text = "\n\n".join(message.content for message in text if message.content)
        label = f"Langfuse: {name} v{response.version}"
        return _Copy(response.version, validate(text.encode(), label), time.time())

    async def _stored(self, name: str, choice: str) -> _Copy | None:
        try:
            return msgspec.json.decode(await self._path(name, choice).read_bytes(), type=_Copy)
        except (OSError, ValueError):
            return None

    def _path(self, name: str, choice: str) -> trio.Path:
        """Another project's copy, or another label's, is never taken for this one."""
        whose = f"{self._service.base} {self._settings.public_key} {choice}"
        return self._folder / f"{name}-{hashlib.sha256(whose.encode()).hexdigest()[:12]}.json"
