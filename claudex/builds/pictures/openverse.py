"""Pictures from Openverse. Their files come through its own proxy, so no other host is asked."""

import re
from collections.abc import Collection
from functools import partial
from urllib.parse import quote, urlencode

import msgspec

from claudex.builds.decisions import matching
from claudex.builds.pictures.pace import Pace, Paces
from claudex.builds.pictures.records import Credit, Picture, Slot
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.pictures.storage import MAX_BYTES, PictureStorage
from claudex.builds.service_client import Service
from claudex.protocol.failures import Refusal
from claudex.protocol.text import headline
from claudex.sandbox.network.route import Route

SECONDS = 20

_PUBLIC = "https://api.openverse.org"
# Any site may use these, for money and cropped. ShareAlike would put terms on the user's work.
_LICENCES = {"cc0": "CC0", "pdm": "Public Domain Mark", "by": "CC BY"}
_MAX_ANSWER = 2_000_000
_MIN_SIDE = 300
_TRIES = 3
_LINK = re.compile(r"https?://[\w.-]+(/\S{0,1000})?")


class _Result(msgspec.Struct):
    id: str
    license: str
    license_version: str | None = None
    license_url: str | None = None
    foreign_landing_url: str | None = None
    title: str | None = None
    creator: str | None = None
    width: int | None = None
    height: int | None = None
    mature: bool = False


class _Page(msgspec.Struct):
    results: list[_Result]


async def fetch(
    settings: ImageSettings,
    route: Route,
    slot: Slot,
    storage: PictureStorage,
    known: Collection[str],
    paces: Paces,
) -> Picture:
    """`known` are the ids of the pictures that the build has had already."""
    service = Service("Openverse", settings.openverse_url or _PUBLIC, route)
    refusal = Refusal("not_found", "Openverse has no picture of this that is free to use.")
    for result in (await _search(service, paces.searches, slot, known))[:_TRIES]:
        url = f"{service.base}/v1/images/{quote(result.id, safe='')}/thumb/"
        url += "?full_size=true&compressed=true"
        try:
            ask = partial(service.request, url, limit=MAX_BYTES, seconds=SECONDS)
            answer = await paces.files.send(ask)
            return await storage.put(
                service.body_of(answer), "openverse", result.id, _credit(result)
            )
        except Refusal as error:  # Its index outlives many of the files.
            refusal = error
            if error.kind in ("rate_limited", "storage"):
                break
    raise refusal


async def _search(
    service: Service, pace: Pace, slot: Slot, known: Collection[str]
) -> list[_Result]:
    """Openverse wants every word to match, so a search that finds nothing loses its last words."""
    words = matching.keywords(slot.keywords or slot.description)
    for text in dict.fromkeys(" ".join(words[:count]) for count in (4, 2, 1) if words):
        query = urlencode({"q": text[:200], "license": ",".join(_LICENCES), "page_size": 20})
        url = f"{service.base}/v1/images/?{query}"
        ask = partial(service.request, url, limit=_MAX_ANSWER, seconds=SECONDS)
        page = service.decode(await pace.send(ask), _Page)
        if found := [each for each in page.results if _usable(each) and each.id not in known]:
            return sorted(
                found, key=lambda r: matching.badly_cropped(r.width or 1, r.height or 1, slot.shape)
            )
    return []


def _usable(result: _Result) -> bool:
    """The search's own filter is not relied on, and a picture that cannot be credited is left."""
    links = (result.license_url, result.foreign_landing_url)
    return (
        result.license in _LICENCES
        and not result.mature
        and all(_LINK.fullmatch(link or "") for link in links)
        and min(result.width or _MIN_SIDE, result.height or _MIN_SIDE) >= _MIN_SIDE
    )


def _credit(result: _Result) -> Credit:
    return Credit(
        headline(result.title or "", 60),
        headline(result.creator or "", 100),
        result.foreign_landing_url or "",
        headline(f"{_LICENCES[result.license]} {result.license_version or ''}", 40),
        result.license_url or "",
    )
