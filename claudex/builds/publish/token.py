"""The Netlify token. One from the page is kept beside the gateway's own, outside any sandbox."""

from contextlib import suppress
from pathlib import Path

import trio

from claudex.builds.services import BuildServices
from claudex.folder import replace_file
from claudex.protocol.failures import storage_errors


async def saved(services: BuildServices) -> str | None:
    with storage_errors(_file(services)), suppress(FileNotFoundError):
        return await trio.Path(_file(services)).read_text()
    return None


async def save(services: BuildServices, token: str) -> None:
    with storage_errors(_file(services)):
        await trio.to_thread.run_sync(replace_file, _file(services), token.encode(), 0o600)


async def forget(services: BuildServices) -> None:
    with storage_errors(_file(services)):
        await trio.Path(_file(services)).unlink(missing_ok=True)


async def describe(services: BuildServices) -> dict[str, str | None]:
    """Where the token that would be used comes from."""
    configured = "settings" if services.netlify.token else None
    return {"source": "saved" if await saved(services) else configured}


def _file(services: BuildServices) -> Path:
    return services.core.home.parent / "netlify-token"
