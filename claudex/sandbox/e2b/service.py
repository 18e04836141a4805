"""Every call to E2B's SDK, and what its failures mean to the user.

The SDK's async client needs asyncio, so its blocking one runs in threads, where it is also first
imported. A Refusal of the kind `unavailable` may pass if the call is repeated; no other will.
"""

import importlib.util
import json
import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.text import headline
from claudex.sandbox.e2b import image
from claudex.sandbox.e2b.settings import E2BSettings
from claudex.sandbox.host_info import Cli

if TYPE_CHECKING:
    from e2b import ApiParams

T = TypeVar("T")

_REQUEST_SECONDS = 30


def require(settings: E2BSettings) -> None:
    """Raises a Refusal that names what is missing. It asks nothing of E2B."""
    if not importlib.util.find_spec("e2b"):
        raise Refusal(
            "conflict",
            "Builds on E2B need its SDK. In Claudex's folder, run "
            "`{python} -m pip install '.[e2b]'`, and set E2B_API_KEY.",
            python=sys.executable,
        )
    if not settings.api_key:
        raise Refusal(
            "conflict",
            "Builds on E2B need a key. Set E2B_API_KEY to one from https://e2b.dev/dashboard, "
            "then restart Claudex.",
        )


def options(settings: E2BSettings) -> "ApiParams":
    return {
        "api_key": settings.api_key,
        "domain": settings.domain,
        "api_url": settings.api_url,
        "sandbox_url": settings.sandbox_url,
        "request_timeout": _REQUEST_SECONDS,
        "debug": False,  # Or E2B_DEBUG would send a build's commands to a port of this machine.
    }


async def call(settings: E2BSettings, work: Callable[[], T], *, abandon: bool = False) -> T:
    """Unless it may be abandoned, a call that has begun is seen through a cancellation."""
    require(settings)
    # Not among trio's usual 40 threads: each build holds one, and the store needs them.
    limiter = trio.CapacityLimiter(math.inf)
    explained = partial(_explained, settings, work)
    return await trio.to_thread.run_sync(explained, limiter=limiter, abandon_on_cancel=abandon)


async def check_template(settings: E2BSettings) -> None:
    """Tries the key too, and starts nothing that is billed."""

    def check() -> None:
        # Not Template.exists, which takes a 403 for a yes, even that of a banned team.
        from e2b import ConnectionConfig
        from e2b.api import encode_path_param, handle_api_exception
        from e2b.api.client.api.templates import get_templates_aliases_alias
        from e2b.api.client_sync import get_api_client

        answer = get_templates_aliases_alias.sync_detailed(
            encode_path_param(settings.template.partition(":")[0]),
            client=get_api_client(ConnectionConfig(**options(settings))),
        )
        if answer.status_code == 404:
            raise no_template(settings)
        if answer.status_code != 200:
            raise handle_api_exception(answer)

    await call(settings, check, abandon=True)


async def build_template(
    settings: E2BSettings,
    manifest: bytes,
    clis: Mapping[Provider, Cli],
    cpus: int,
    megabytes: int,
    report: Callable[[str], None],
) -> None:
    """`report` is called from a thread, with each line of the build's log."""

    def build() -> None:
        from e2b import BuildException, Template

        try:
            Template.build(
                image.describe(manifest, clis),
                settings.template,
                cpu_count=cpus,
                memory_mb=megabytes,
                on_build_logs=lambda entry: (
                    None if entry.level == "debug" else report(entry.message)
                ),
                **options(settings),
            )
        except BuildException as error:
            cause = _cause(settings, error)
            raise Refusal(
                "conflict", "E2B could not build the template: {cause}", cause=cause
            ) from error

    await call(settings, build, abandon=True)


def no_template(settings: E2BSettings) -> Refusal:
    return Refusal(
        "conflict",
        "Your E2B account has no template called {name}. "
        "Run `claudex e2b template` in a terminal to make it.",
        name=settings.template,
    )


def _explained(settings: E2BSettings, work: Callable[[], T]) -> T:
    try:
        return work()
    except Refusal:
        raise
    except Exception as error:  # The SDK's have no common base, and it lets its libraries' through.
        raise _refusal(error, _cause(settings, error)) from error


def _cause(settings: E2BSettings, error: Exception) -> str:
    text = str(error).replace(settings.api_key or "\0", "…")
    return headline(text, 300) or type(error).__name__


def _refusal(error: Exception, cause: str) -> Refusal:
    from e2b import AuthenticationException

    status = getattr(error, "status_code", None) or 0
    if isinstance(error, AuthenticationException):
        return Refusal(
            "conflict", "E2B refused your key. Correct E2B_API_KEY, then restart Claudex."
        )
    if status == 402 or (status == 429 and "concurrent" in cause):
        return Refusal(
            "conflict",
            "Your E2B account is at its limit. Let another build pause, or raise the limit at "
            "E2B, then continue. ({cause})",
            cause=cause,
        )
    if status == 429:
        return Refusal(
            "unavailable", "E2B is being sent too many requests. Wait a minute, then continue."
        )
    # Said between the end of the longest run that a plan allows and the pause that follows it.
    about_to_pause = status == 400 and "Max instance length exceeded" in cause
    if status >= 500 or status == 409 or about_to_pause or isinstance(error, json.JSONDecodeError):
        return Refusal(
            "unavailable", "E2B is having trouble. Try again in a moment. ({cause})", cause=cause
        )
    if status:
        return Refusal("conflict", "E2B refused the request. ({cause})", cause=cause)
    return Refusal(
        "unavailable",
        "E2B could not be reached. Check your connection, then try again. ({cause})",
        cause=cause,
    )
