"""Showing the site that was built from a checkpoint."""

import mimetypes
import os
from functools import cache, partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import h11
import trio

from claudex.builds.preview import server
from claudex.net.connection import CHUNK, Connection, Write, header


async def serve_site(listener: trio.SocketListener, site: Path) -> None:
    """Until cancelled. `site` is a folder that `checks.check` has made, so it holds no links."""
    await server.serve(listener, partial(_answer, site))


async def _answer(site: Path, browser: Connection, request: h11.Request) -> None:
    if request.method not in (b"GET", b"HEAD"):
        await server.refuse(browser, 405, b"A checkpoint can only be read.")
    elif path := await trio.to_thread.run_sync(_find, site, request):
        async with await trio.open_file(path, "rb") as file:
            kind = _types().guess_type(path.name)[0] or "application/octet-stream"
            length = {"content-length": str(os.fstat(file.fileno()).st_size)}

            async def stream(write: Write) -> None:
                while data := await file.read(CHUNK):
                    await write(data)

            await browser.respond(200, server.headers_for(kind) | length, stream)
    else:
        await server.refuse(browser, 404, b"This checkpoint has no such file.")


@cache
def _types() -> mimetypes.MimeTypes:
    types = mimetypes.MimeTypes()  # Python's own table, so that every machine answers alike.
    types.add_type("font/woff2", ".woff2")
    types.add_type("image/webp", ".webp")
    return types


def _find(site: Path, request: h11.Request) -> Path | None:
    path = PurePosixPath(unquote(request.target.partition(b"?")[0]).lstrip("/"))
    if any(part.startswith(".") for part in path.parts):
        return None
    places = [site / path, site / path / "index.html"]
    if not path.suffix or b"text/html" in header(request, b"accept"):
        places.append(site / "index.html")  # The page's router may know it.
    # Unlike Path.is_file, this takes a name that is too long as one that is not there.
    return next(filter(os.path.isfile, places), None)
