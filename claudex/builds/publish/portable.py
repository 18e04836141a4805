"""Makes a site work at any address: at the top of a domain, or under a path unknown to us."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from claudex.builds import templates
from claudex.builds.checkpoints.repository import Repository
from claudex.builds.records import Template

Files = dict[str, bytes]

MARK = "claudex-site.json"  # Says whose site this is, and lies at its top.
FALLBACK = "404.html"

_HERE = Path(__file__).parent
_VITE_CONFIGS = [f"vite.config.{ending}" for ending in ("js", "mjs", "ts", "cjs", "mts", "cts")]
_FROM_THE_TOP = rb"/(?!/)"
_TAG = re.compile(rb"<[a-zA-Z][^<>]*>")
_ATTRIBUTE = re.compile(rb"""(\s(?:href|src|poster|action)\s*=\s*["']?)""" + _FROM_THE_TOP, re.I)
_SRCSET = re.compile(rb"""\ssrcset\s*=\s*(?:"[^"]*"|'[^']*')""", re.I)
_CANDIDATE = re.compile(rb"""(["',]\s*)""" + _FROM_THE_TOP)
_CSS_URL = re.compile(rb"""(url\(\s*["']?|@import\s*["'])""" + _FROM_THE_TOP, re.I)


async def source_of(repository: Repository, template: Template, commit: str) -> str:
    """The commit to build. For React it is a draft that adds overlay/, and is no checkpoint."""
    if template == "static":
        return commit
    found = await repository.files(commit)
    configs = [name for name in _VITE_CONFIGS if name in found]
    changes: dict[str, bytes | None] = dict.fromkeys(configs)
    if configs:  # Vite takes the first.
        (own,) = await repository.blobs([found[configs[0]]])
        changes["project.config.ts"] = own
    else:
        changes["project.config.ts"] = b"export default {};"
    changes |= {path.name: path.read_bytes() for path in (_HERE / "overlay").glob("*.ts")}
    return await repository.commit(commit, changes, "Build for any address")


def read(site: Path, template: Template, build_id: str) -> Files:
    """It blocks. `site` is a folder that the check has made, so it holds no links."""
    notes = {name for name in templates.files(template) if name.endswith(".md")}
    paths = {path.relative_to(site).as_posix(): path for path in site.rglob("*") if path.is_file()}
    files = {name: relative(name, paths[name].read_bytes()) for name in paths.keys() - notes}
    if "index.html" in files and (template == "react" or FALLBACK not in files):
        files[FALLBACK] = _fallback(files["index.html"], build_id)
    files.pop(MARK, None)
    return files


def relative(name: str, content: bytes) -> bytes:
    """A page or a style sheet, with each address that begins at the top made relative to it."""
    top = rb"\1" + (b"../" * name.count("/") or b"./")

    def in_tag(tag: re.Match[bytes]) -> bytes:
        listed = _SRCSET.sub(lambda found: _CANDIDATE.sub(top, found[0]), tag[0])
        return _ATTRIBUTE.sub(top, listed)

    if name.endswith((".html", ".htm")):
        return _CSS_URL.sub(top, _TAG.sub(in_tag, content))
    return _CSS_URL.sub(top, content) if name.endswith(".css") else content


def mark(build_id: str, commit: str, **more: str) -> Mapping[str, bytes]:
    return {MARK: json.dumps({"buildId": build_id, "commit": commit, **more}).encode()}


def _fallback(home_page: bytes, build_id: str) -> bytes:
    site = {"mark": MARK, "buildId": build_id, "page": home_page.decode("utf-8-sig", "replace")}
    data = json.dumps(site).replace("<", "\\u003c")
    return (
        '<!doctype html><meta charset="utf-8"><title>…</title>'
        f'<script type="application/json" id="site">{data}</script>'
        f'<script type="module">{(_HERE / "fallback.js").read_text("utf-8")}</script>'
    ).encode()
