"""The page's files, compressed once and revalidated by their hash."""

import base64
import gzip
import hashlib
import re
from functools import cache
from pathlib import Path

from claudex.protocol.failures import Refusal
from claudex.web.http import DENY_ALL, Request, Response

_ROOT = Path(__file__).parent / "static"
_IMPORT = re.compile(rb'@import "(\w+\.css)";')
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}


def asset(request: Request, name: str, preview_url: str | None = None) -> Response:
    # A name is looked up in a list, never joined to a path, so it cannot leave the folder.
    if name not in _files():
        raise Refusal("not_found", "The page has no such file.")
    path = _files()[name]
    plain, gzipped, tag = _load(path)
    headers = {"etag": tag, "cache-control": "no-cache", "vary": "accept-encoding"}
    if path.suffix == ".html":
        headers["content-security-policy"] = _policy(plain, preview_url)
    elif path.suffix != ".svg":  # Not a document, so the short form does, sixty times a load.
        headers["content-security-policy"] = "default-src 'none'"
    if request.headers.get("if-none-match") == tag:
        return Response(b"", _TYPES[path.suffix], 304, headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(gzipped, _TYPES[path.suffix], 200, headers | {"content-encoding": "gzip"})
    return Response(plain, _TYPES[path.suffix], 200, headers)


def _policy(page: bytes, preview_url: str | None) -> str:
    """The page loads nothing from elsewhere, but frames a build's preview on an origin of its own.

    Its one inline script is the import map.
    """
    maps = re.findall(rb'<script type="importmap">(.*?)</script>', page, re.DOTALL)
    hashes = (base64.b64encode(hashlib.sha256(text).digest()).decode() for text in maps)
    scripts = "".join(f" 'sha256-{digest}'" for digest in hashes)
    frames = " ".join(filter(None, ("http://127.0.0.1:*", preview_url)))
    return (
        f"{DENY_ALL}; script-src 'self'{scripts}; style-src 'self'; img-src 'self' blob:; "
        f"connect-src 'self'; manifest-src 'self'; frame-src {frames}"
    )


@cache
def _files() -> dict[str, Path]:
    return {p.relative_to(_ROOT).as_posix(): p for p in _ROOT.rglob("*") if p.suffix in _TYPES}


@cache
def _load(path: Path) -> tuple[bytes, bytes, str]:
    plain = path.read_bytes()
    if path.suffix == ".css":  # One response compresses better than nine, and draws sooner.
        plain = _IMPORT.sub(lambda found: path.with_name(found[1].decode()).read_bytes(), plain)
    return plain, gzip.compress(plain), f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
