"""Checking one commit, and building its site, in the sandbox but away from the workspace."""

import io
import re
import tarfile
from pathlib import Path

import msgspec
import trio

from claudex.builds import error_text
from claudex.builds.checks import files, site_archive
from claudex.protocol.failures import Refusal
from claudex.sandbox import Sandbox, commands

_SECONDS = 180
_MAX_REPORT = 1_000_000

_HERE = Path(__file__).parent
_SCRIPT = (_HERE / "check.sh").read_text()
_BUILD = (_HERE / "build.mjs").read_text()
_TYPE_ERROR = re.compile(r"\n(?=\S)")  # Indented lines go on with the error above.


async def check(sandbox: Sandbox, template: str, source: bytes, site: Path) -> list[str]:
    """The errors in `source`, a tar of one commit. If a site could be built, it is at `site`.

    Raises a Refusal if the check itself could not be run, which says nothing about the commit.
    """
    if template == "static":
        return await trio.to_thread.run_sync(_copy, source, site)
    argv = ["sh", "-c", _SCRIPT, "check.sh", _BUILD]
    done = await commands.run(sandbox, argv, stdin=source, env={"NO_COLOR": "1"}, seconds=_SECONDS)
    try:
        return await trio.to_thread.run_sync(_read, done.stdout, site)
    except (tarfile.TarError, KeyError) as error:
        cause = " ".join(error_text.stable([done.stderr])) or error
        raise Refusal("conflict", "The page could not be checked: {cause}", cause=cause) from error


def _copy(source: bytes, site: Path) -> list[str]:
    with tarfile.open(fileobj=io.BytesIO(source), mode="r:") as archive:
        try:
            site_archive.unpack(archive, ".", site)
        except ValueError as error:
            return [str(error)]
    return _in_files(site)


def _in_files(site: Path) -> list[str]:
    return error_text.stable(files.errors(site))


def _read(output: bytes, site: Path) -> list[str]:
    """See check.sh for what is in `output`."""
    with tarfile.open(fileobj=io.BytesIO(output), mode="r:") as archive:
        folders = _text(archive, "folders").splitlines()[:2]
        errors = _TYPE_ERROR.split(_text(archive, "types"))
        try:
            failures = msgspec.json.decode(_text(archive, "build"), type=list[str])
        except msgspec.DecodeError:
            failures = [f"The build ended early. {_text(archive, 'log')}"]
        if not failures:
            try:
                site_archive.unpack(archive, "site", site)
                failures = _in_files(site)
            except ValueError as error:
                failures = [str(error)]
    return error_text.stable(failures + errors, *folders)


def _text(archive: tarfile.TarFile, name: str) -> str:
    member = archive.getmember(name)
    file = archive.extractfile(member) if member.isfile() else None
    return file.read(_MAX_REPORT).decode(errors="replace") if file else ""
