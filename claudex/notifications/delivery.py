"""One POST to a push service or a webhook, and what its answer means."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import urlsplit

import trio

from claudex import __version__
from claudex.protocol.records import Words
from claudex.sandbox.network.forwarding import UNUSABLE
from claudex.sandbox.network.route import Route

if TYPE_CHECKING:
    import httpx

SECONDS = 15


@dataclass(frozen=True, slots=True)
class Post:
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    body: bytes

    @property
    def host(self) -> str:
        """All of the address that may be shown or logged: the rest is a secret."""
        return urlsplit(self.url).hostname or ""


class Outcome(NamedTuple):
    verdict: Literal["sent", "gone", "refused", "later"]
    problem: Words | None = None
    retry_after: int = 0


async def send(post: Post, route: Route) -> Outcome:
    with trio.move_on_after(SECONDS):
        try:
            pool = await trio.to_thread.run_sync(
                route.pool, urlsplit(post.url), abandon_on_cancel=True
            )
        except UNUSABLE as error:
            return _unreachable(post, error)
        return await _exchange(post, pool)
    return Outcome("later", Words.of("slow", "{host} did not answer in time.", host=post.host))


async def _exchange(post: Post, pool: "httpx.AsyncHTTPTransport") -> Outcome:
    import httpx

    headers = {"user-agent": f"Claudex/{__version__}", "accept-encoding": "identity"}
    try:
        async with (
            httpx.AsyncClient(transport=pool, headers=headers, timeout=None) as client,
            client.stream("POST", post.url, headers=post.headers, content=post.body) as response,
        ):
            return Outcome("sent") if response.is_success else await _refused(post, response)
    except (httpx.HTTPError, httpx.InvalidURL, OverflowError, *UNUSABLE) as error:
        return _unreachable(post, error)


async def _refused(post: Post, response: "httpx.Response") -> Outcome:
    """A redirect is not followed: nobody chose the address that it names."""
    status, said = response.status_code, await anext(response.aiter_raw(), b"")
    address = urlsplit(post.url)
    cause = said[:2000].decode(errors="replace")
    for secret in filter(None, (address.query, *address.path.split("/")[-1:])):
        cause = cause.replace(secret, "…")  # An error page may quote the request.
    problem = Words.of(
        "refused",
        "{host} answered with status {status}. {cause}",
        host=post.host,
        status=status,
        cause=cause[:200],
    )
    if status in (408, 429) or status >= 500:
        with suppress(ValueError):
            return Outcome("later", problem, int(response.headers.get("retry-after", "")))
        return Outcome("later", problem)
    return Outcome("gone" if status in (404, 410) else "refused", problem)


def _unreachable(post: Post, error: Exception) -> Outcome:
    problem = Words.of(
        "unreachable",
        "{host} could not be reached: {cause}",
        host=post.host,
        cause=str(error) or type(error).__name__,
    )
    return Outcome("later", problem)
