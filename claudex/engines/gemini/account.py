"""Who pays for Gemini CLI. It does not say, but follows the choice saved in its settings."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec
import trio

from claudex.engines.acp import asides, wire
from claudex.protocol.engine_info import Billing
from claudex.protocol.machine import Spawn
from claudex.sandbox import Launcher, Process

_KEY, _LOGIN = "gemini-api-key", "oauth-personal"
_CLOUDS = {"vertex-ai": "Vertex AI", "compute-default-credentials": "Google Cloud"}
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)


@asynccontextmanager
async def reported(home: Path, launcher: Launcher, spawn: Spawn) -> AsyncIterator[Process]:
    payer = await trio.to_thread.run_sync(billing, home)

    async def report(output: asides.Output) -> None:
        if payer:
            await output.tell(wire.BILLING, msgspec.to_builtins(payer))

    async with launcher(spawn) as process, asides.added(process, report) as joined:
        yield joined


def billing(home: Path) -> Billing | None:
    chosen = _chosen(home / "settings.json")
    if chosen == _LOGIN:
        return Billing.of("subscription", "Your {name} account", name="Google")
    if chosen in _CLOUDS:
        return Billing.of("provider", "Your {name} account", name=_CLOUDS[chosen])
    if chosen != _KEY:
        return None
    if (home / "oauth_creds.json").exists():
        words = "The API key from {source}, not your subscription"
        return Billing.of("api_key", words, source="Gemini CLI")
    return Billing.of("api_key", "The API key from {source}", source="Gemini CLI")


def _chosen(settings: Path) -> str | None:
    """With no choice saved it uses a key, even beside a login. None if the file is unreadable."""
    try:
        with suppress(FileNotFoundError):
            text = _STRING_OR_COMMENT.sub(r"\1", settings.read_text("utf-8-sig"))
            match msgspec.json.decode(text):
                case {"security": {"auth": {"selectedType": str(chosen)}}} if chosen:
                    return chosen
    except (OSError, ValueError):
        return None
    return _KEY
