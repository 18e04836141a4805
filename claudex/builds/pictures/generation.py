"""Pictures made by an endpoint that answers as OpenAI's `images/generations` does."""

import base64
import re
from typing import Annotated
from urllib.parse import urljoin

import msgspec
from msgspec.structs import replace

from claudex.builds.pictures.records import Picture, Shape, Slot, Source
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.pictures.storage import MAX_BYTES, PictureStorage
from claudex.builds.service_client import Service
from claudex.protocol.failures import Refusal
from claudex.sandbox.network.route import Route

SECONDS = 180

_OPENAI = re.compile(r"https://([\w-]+\.)?api\.openai\.com(:443)?(/|$)", re.IGNORECASE)


class _Image(msgspec.Struct):
    b64_json: str | None = None
    url: str | None = None


class _Response(msgspec.Struct):
    data: Annotated[list[_Image], msgspec.Meta(min_length=1)]


def require(settings: ImageSettings, source: Source | None) -> None:
    if source == "generated" and not settings.url:
        raise Refusal(
            "bad_request", "To generate pictures, set `CLAUDEX_IMAGE_URL` and restart Claudex."
        )
    if source == "generated":
        _require_model(settings, "bad_request")


async def fetch(
    settings: ImageSettings, route: Route, slot: Slot, storage: PictureStorage
) -> Picture:
    assert settings.url
    _require_model(settings, "refused")
    authorization = f"Bearer {settings.key}" if settings.key else ""
    host = settings.url.split("/")[2].rpartition("@")[2]
    service = Service(host, settings.url, route, authorization)
    model = settings.model or ""
    request = {"prompt": slot.description, "n": 1, "size": _size(model, slot.shape)}
    request |= {"model": model} if model else {}
    # The GPT models always send the file, and refuse to be asked to. Others would send a link.
    request |= {} if "gpt-image" in model else {"response_format": "b64_json"}
    url = f"{service.base}/images/generations"
    answer = await service.request(url, limit=MAX_BYTES, seconds=SECONDS, post=request)
    image = service.decode(answer, _Response).data[0]
    try:
        data = await _content(service, image)
    except Refusal as refusal:  # It has been made, and counts, whatever went wrong since.
        raise Refusal.from_failure(replace(refusal.failure, kind="garbled")) from refusal
    return await storage.put(data, "generated", slot.description)


def _require_model(settings: ImageSettings, kind: str) -> None:
    """Other endpoints may have a default model. OpenAI has shut its own down."""
    if not settings.model and _OPENAI.match(settings.url or ""):
        raise Refusal(kind, "OpenAI needs a model. Set `CLAUDEX_IMAGE_MODEL` and restart Claudex.")


async def _content(service: Service, image: _Image) -> bytes:
    link = image.url or ""
    try:
        if image.b64_json or not link or link.startswith("data:"):
            return base64.b64decode((image.b64_json or link).rpartition(",")[2])
        link = urljoin(f"{service.base}/", link)
    except ValueError as error:
        raise service.unreadable(error) from error
    return service.body_of(await service.request(link, limit=MAX_BYTES, seconds=SECONDS))


def _size(model: str, shape: Shape) -> str:
    """Each family of models has its own few sizes. All of them have the square."""
    long = 1536 if "gpt-image" in model else 1024
    return {"square": "1024x1024", "portrait": f"1024x{long}"}.get(shape, f"{long}x1024")
