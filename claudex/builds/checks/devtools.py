"""A headless Chromium that can reach one port, driven over its DevTools pipe."""

import json
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import trio

from claudex.protocol.machine import Spawn
from claudex.sandbox import Process, host

_ON_PIPE = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'  # It talks on descriptors 3 and 4.
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-extensions"),
    *("--disable-background-networking", "--disable-component-update", "--disable-gpu"),
    *("--use-mock-keychain", "--password-store=basic", "--mute-audio", "--hide-scrollbars"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)

Event = Callable[[str, dict[str, Any]], None]


class Tab:
    def __init__(self, process: Process) -> None:
        self._on_event: Event = lambda method, params: None
        self._process = process
        self._session: dict[str, str] = {}
        self._unread = bytearray()
        self._calls = 0

    async def open(self, on_event: Event) -> None:
        self._on_event = on_event
        await self.call("Browser.setDownloadBehavior", behavior="deny")
        target = await self.call("Target.createTarget", url="about:blank")
        self._session = await self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            await self.call(f"{domain}.enable")

    async def call(self, method: str, **params: object) -> dict[str, Any]:
        """Empty if it is refused, as when the page has gone elsewhere meanwhile."""
        number = await self._send(method, params)
        while (message := await self._receive()).get("id") != number:
            pass
        result: dict[str, Any] = message.get("result", {})
        return result

    async def _send(self, method: str, params: Mapping[str, object]) -> int:
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params, **self._session}
        await self._process.stdin.send_all(json.dumps(message).encode() + b"\0")
        return self._calls

    async def _receive(self) -> dict[str, Any]:
        while (end := self._unread.find(b"\0")) < 0:
            if not (data := await self._process.stdout.receive_some(1 << 20)):
                raise trio.BrokenResourceError("The browser has ended.")
            self._unread += data
        message: dict[str, Any] = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        if message.get("method") == "Page.javascriptDialogOpening":
            await self._send("Page.handleJavaScriptDialog", {"accept": True})
        elif "method" in message:
            self._on_event(message["method"], message["params"])
        return message


@asynccontextmanager
async def browser(program: str, path: str, port: int) -> AsyncIterator[Tab]:
    """With a profile of its own. All other traffic is sent to that port too, and ends there."""
    with tempfile.TemporaryDirectory(prefix="claudex-", ignore_cleanup_errors=True) as profile:
        own = f"127.0.0.1:{port}"
        flags = [*_FLAGS, f"--user-data-dir={profile}", f"--proxy-server=http://{own}"]
        flags.append(f"--proxy-bypass-list=<-loopback>;{own}")
        if os.geteuid() == 0:  # It refuses to start as root with its sandbox.
            flags.append("--no-sandbox")
        spawn = Spawn(("/bin/sh", "-c", _ON_PIPE, "sh", program, *flags), profile)
        async with host.start({"HOME": profile, "PATH": path}, spawn) as process:
            yield Tab(process)
