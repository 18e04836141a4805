"""Netlify's deploy API, by file digest: only what it lacks is sent, and a deploy is atomic."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import TypeVar
from urllib.parse import quote

import msgspec
import trio

from claudex.builds.service_client import Answer, Service
from claudex.protocol.failures import Refusal
from claudex.sandbox.network.route import Route

T = TypeVar("T")

_LIMIT = 5_000_000
_SECONDS = 60
_UPLOAD_SECONDS = 300
_PROCESSING_SECONDS = 300
_POLL_SECONDS = 1
_AT_ONCE = 4
_RETRY_PAUSES = (1, 5, 60)  # The last outlasts a minute's limit on requests.


class _Deploy(msgspec.Struct):
    id: str
    state: str = ""
    required: list[str] | None = None
    error_message: str | None = None
    locked: bool | None = None


class Site(msgspec.Struct):
    id: str
    url: str
    ssl_url: str | None = None
    published_deploy: _Deploy | None = None


class Netlify:
    def __init__(self, api: str, token: str, route: Route) -> None:
        self._service = Service("Netlify", api, route, f"Bearer {token}")

    async def create_site(self) -> Site:
        return self._decode(await self._ask("/sites", {}), Site)

    async def find_site(self, site_id: str) -> Site:
        answer = await self._ask(f"/sites/{quote(site_id)}")
        if answer.status == 404:
            raise Refusal(
                "site_gone",
                "Netlify does not know this site: it was deleted, or the token is another "
                "account's. You can publish at a new address.",
            )
        return self._decode(answer, Site)

    async def deploy(self, site: Site, files: Mapping[str, bytes]) -> None:
        """Returns once it is live."""
        if site.published_deploy and site.published_deploy.locked:
            raise Refusal("conflict", "This site is locked at Netlify. Unlock it there first.")
        digests = await trio.to_thread.run_sync(_digests, files)
        listing = {"async": True, "files": {f"/{name}": sha for name, sha in digests.items()}}
        answer = await self._ask(f"/sites/{quote(site.id)}/deploys", listing)
        deploy = await self._until(self._decode(answer, _Deploy), "prepared", "uploading", "ready")
        names = {sha: name for name, sha in digests.items()}
        wanted = iter([names[sha] for sha in deploy.required or () if sha in names])
        async with trio.open_nursery() as nursery:
            for _ in range(_AT_ONCE):
                nursery.start_soon(self._upload_each, deploy, wanted, files)
        await self._until(deploy, "ready")

    async def _upload_each(
        self, deploy: _Deploy, names: Iterator[str], files: Mapping[str, bytes]
    ) -> None:
        for name in names:
            url = f"{self._service.base}/deploys/{quote(deploy.id)}/files/{quote(name)}"
            await self._upload(url, files[name])

    async def _upload(self, url: str, content: bytes) -> None:
        service = self._service
        for pause in (*_RETRY_PAUSES, None):
            try:
                sent = service.request(url, limit=_LIMIT, seconds=_UPLOAD_SECONDS, put=content)
                service.body_of(await sent)
                return
            except Refusal as refusal:
                if pause is None or refusal.kind == "refused":
                    raise
                await trio.sleep(pause)

    async def _until(self, deploy: _Deploy, *states: str) -> _Deploy:
        with trio.move_on_after(_PROCESSING_SECONDS):
            while deploy.state not in states:
                if deploy.state in ("error", "rejected"):
                    cause = deploy.error_message or deploy.state
                    raise Refusal("failing", "Netlify could not publish it: {cause}", cause=cause)
                await trio.sleep(_POLL_SECONDS)
                answer = await self._ask(f"/deploys/{quote(deploy.id)}")
                if answer.status != 429 and answer.status < 500:  # Those say nothing of the deploy.
                    deploy = self._decode(answer, _Deploy)
            return deploy
        raise Refusal("slow", "Netlify is still working on it. It may yet go online by itself.")

    async def _ask(self, path: str, post: object = None) -> Answer:
        url = self._service.base + path
        return await self._service.request(url, limit=_LIMIT, seconds=_SECONDS, post=post)

    def _decode(self, answer: Answer, kind: type[T]) -> T:
        if answer.status == 401:
            raise Refusal(
                "bad_token",
                "Netlify did not accept the token. It may have expired: make a new one.",
            )
        return self._service.decode(answer, kind)


def require_plain_names(files: Mapping[str, bytes]) -> None:
    if odd := sorted(name for name in files if "#" in name or "?" in name):
        raise Refusal(
            "conflict", "Netlify takes no file with # or ? in its name, as {name} has.", name=odd[0]
        )


def _digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
