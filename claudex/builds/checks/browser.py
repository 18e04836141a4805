"""Loading a built site in a browser that nobody watches, at a desktop's and a phone's width."""

import base64
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import trio

from claudex.builds.checks import devtools, files
from claudex.builds.preview import live, replay

WIDTHS = {"desktop": (1280, 800), "phone": (390, 780)}

_MAX_PAGES = 8
_START_SECONDS = 60
_PAGE_SECONDS = 30
_INSPECT = (Path(__file__).parent / "inspect.js").read_text()

log = logging.getLogger(__name__)


class Findings(NamedTuple):
    errors: list[str]
    screenshots: dict[str, bytes]  # JPEG, of the first page with an error at each width.


async def look(program: str, environment: Mapping[str, str], site: Path, routed: bool) -> Findings:
    """A `routed` site has one file, and its pages are those that its home page links to.

    A browser that does not start says nothing of the site, so then nothing is found.
    """
    listener, findings = await live.listen(None), Findings([], {})
    port, path = listener.socket.getsockname()[1], environment.get("PATH", os.defpath)
    pages = ["index.html"] if routed else await trio.to_thread.run_sync(files.pages, site)
    async with listener, trio.open_nursery() as nursery:
        nursery.start_soon(replay.serve_site, listener, site)
        try:
            async with devtools.browser(program, path, port) as tab:
                await _Visit(tab, f"http://127.0.0.1:{port}/", findings).run(pages, routed)
        except (OSError, trio.BrokenResourceError, trio.TooSlowError) as error:
            log.warning("%s could not check a page: %r", program, error)
        nursery.cancel_scope.cancel()
    return findings


class _Visit:
    def __init__(self, tab: devtools.Tab, origin: str, findings: Findings) -> None:
        self._tab, self._origin = tab, origin
        self._page = ""
        self._errors, self._screenshots = findings

    async def run(self, pages: list[str], routed: bool) -> None:
        with trio.fail_after(_START_SECONDS):
            await self._tab.open(self._on_event)
        for number, self._page in enumerate(pages):
            if number == _MAX_PAGES:
                return
            for width in WIDTHS:
                with trio.move_on_after(_PAGE_SECONDS) as deadline:
                    links = await self._load(width)
                if deadline.cancelled_caught:  # The tab is stuck with it.
                    self._note("The page never finishes loading.")
                    return
                pages += [link for link in links if routed and link not in pages]

    async def _load(self, name: str) -> list[str]:
        tab, (width, height), before = self._tab, WIDTHS[name], len(self._errors)
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        await tab.call("Emulation.setDeviceMetricsOverride", **size)
        await tab.call(
            "Page.navigate", url=self._origin + quote(self._page).removesuffix("index.html")
        )
        answer = await tab.call(
            "Runtime.evaluate", expression=_INSPECT, awaitPromise=True, returnByValue=True
        )
        seen = answer.get("result", {}).get("value") or {}
        if seen.get("blank"):
            self._note("The page is blank.")
        if seen.get("notFound"):
            self._note("A link leads to this address, where there is no page.")
        if seen.get("overflows") and name == "phone":
            self._note("On a phone the page is too wide, and scrolls sideways.")
        if self._errors[before:] and name not in self._screenshots:
            shot = await tab.call("Page.captureScreenshot", format="jpeg")
            if "data" in shot:
                self._screenshots[name] = base64.b64decode(shot["data"])
        return [unquote(str(link)).lstrip("/") or "index.html" for link in seen.get("links", ())]

    def _on_event(self, method: str, params: dict[str, Any]) -> None:
        if method == "Runtime.exceptionThrown":
            details = params["exceptionDetails"]
            thrown = details.get("exception", {})
            self._note(str(thrown.get("description") or thrown.get("value") or details["text"]))
        elif method == "Network.responseReceived" and params["response"]["status"] == 404:
            url = params["response"]["url"].partition("?")[0]
            if url.startswith(self._origin) and not url.endswith("/favicon.ico"):
                path = unquote(url.removeprefix(self._origin))
                self._errors.append(files.missing(self._page, path))

    def _note(self, error: str) -> None:
        self._errors.append(f"{self._page}: {error}")
