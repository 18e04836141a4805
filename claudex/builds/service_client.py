"""Asking a service that the user has configured: only at its origin, and within bounds."""

from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec
import trio

from claudex import __version__
from claudex.protocol.failures import Refusal
from claudex.sandbox.network.forwarding import UNUSABLE
from claudex.sandbox.network.route import Route, address

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_MAX_REDIRECTS = 3


class Answer(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Service:
    """A Refusal of the kind `unreachable` means that the service was sent nothing, and one of
    the kind `refused` or `rate_limited` that it did nothing.
    """

    name: str
    base: str
    route: Route
    authorization: str = field(default="", repr=False)

    async def request(
        self, url: str, *, limit: int, seconds: float, post: object = None, put: bytes | None = None
    ) -> Answer:
        """A GET; or a POST of `post` as JSON; or a PUT of the bytes `put`."""
        with trio.move_on_after(seconds):
            try:
                pool = await trio.to_thread.run_sync(
                    self.route.pool, urlsplit(self.base), abandon_on_cancel=True
                )
            except UNUSABLE as error:
                raise self._unreachable(error) from error
            async with pool:
                return await self._follow_redirects(pool, url, post, put, limit)
        raise self.timed_out()

    def decode(self, answer: Answer, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body_of(answer), type=kind)
        except (ValueError, RecursionError) as error:
            raise self.unreadable(error) from error

    def body_of(self, answer: Answer) -> bytes:
        """Raises a Refusal unless the request succeeded."""
        if answer.status in (200, 201):
            return answer.body
        facts = {"service": self.name, "cause": self._error_message(answer)}
        if answer.status == 429:
            raise Refusal(
                "rate_limited",
                "{service} is being asked too often, or its quota is used up. {cause}",
                **facts,
            )
        kind = "refused" if answer.status < 500 else "failing"
        raise Refusal(
            kind, "{service} answered with status {status}. {cause}", status=answer.status, **facts
        )

    def timed_out(self) -> Refusal:
        return Refusal("slow", "{service} did not answer in time.", service=self.name)

    def unreadable(self, cause: object) -> Refusal:
        return Refusal(
            "garbled",
            "The answer of {service} could not be read: {cause}",
            service=self.name,
            cause=cause,
        )

    async def _follow_redirects(
        self,
        pool: "httpx.AsyncHTTPTransport",
        url: str,
        post: object,
        put: bytes | None,
        limit: int,
    ) -> Answer:
        import httpx

        # Uncompressed, so that the limit on what arrives is also the limit on memory.
        headers = {"user-agent": f"Claudex/{__version__}", "accept-encoding": "identity"}
        headers |= {"authorization": self.authorization} if self.authorization else {}
        headers |= {} if put is None else {"content-type": "application/octet-stream"}
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                self._require_same_origin(url)
                method = "PUT" if put is not None else "GET" if post is None else "POST"
                request = httpx.Request(method, url, headers=headers, json=post, content=put)
                async with aclosing(await pool.handle_async_request(request)) as response:
                    if not response.has_redirect_location:
                        body = await self._read_body(response, limit)
                        return Answer(response.status_code, body, response.headers)
                url = urljoin(url, response.headers["location"])
                post = post if response.status_code in (307, 308) else None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise self._unreachable(error) from error
        except (httpx.TransportError, httpx.InvalidURL, ValueError) as error:
            raise self.unreadable(str(error) or type(error).__name__) from error
        raise self.unreadable("too many redirects")

    async def _read_body(self, response: "httpx.Response", limit: int) -> bytes:
        body = bytearray()
        async with aclosing(response.aiter_raw()) as pieces:  # type: ignore[type-var]
            async for piece in pieces:
                body += piece
                if len(body) > limit:
                    raise Refusal(
                        "too_large",
                        "{service} sent more than {size} MB.",
                        service=self.name,
                        size=limit // 1_000_000,
                    )
        return bytes(body)

    def _require_same_origin(self, url: str) -> None:
        own, asked = urlsplit(self.base), urlsplit(url)
        if (asked.scheme, address(asked)) != (own.scheme, address(own)):
            raise Refusal(
                "elsewhere",
                "{service} pointed to {place}, which is not the address in your settings. "
                "Nothing was fetched from there.",
                service=self.name,
                place=f"{asked.scheme}://{asked.netloc}",
            )

    def _unreachable(self, error: Exception) -> Refusal:
        return Refusal(
            "unreachable",
            "{service} could not be reached: {cause}",
            service=self.name,
            cause=str(error) or type(error).__name__,
        )

    def _error_message(self, answer: Answer) -> str:
        """The service's own words, wherever it keeps them, without our key."""
        said: object = ""
        with suppress(ValueError, RecursionError):
            fields = msgspec.json.decode(answer.body, type=dict[str, Any])
            said = fields.get("message") or fields.get("detail") or fields.get("error") or ""
        text = str(said.get("message", "") if isinstance(said, Mapping) else said)
        key = self.authorization.partition(" ")[2]
        return text.replace(key, "…") if key else text
