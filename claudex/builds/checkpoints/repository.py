"""A build's checkpoints, in a git repository outside its sandbox that only grows.

An engine's reset, or the loss of `.git` or of the whole sandbox, takes nothing from it.
"""

import io
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claudex.builds.checkpoints import marks
from claudex.builds.records import Checkpoint
from claudex.projects import git
from claudex.protocol.text import headline

_MAX_FILES_LISTED = 200


class Blob(NamedTuple):
    name: str
    size: int


class Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def create(self, files: Mapping[str, bytes], subject: str) -> str:
        """Create the repository with its first commit."""
        # An export holds every file as it is, whatever the workspace's .gitattributes says.
        await git.create(self._folder, "* -export-ignore -export-subst")
        return await self.commit(None, files, subject)

    async def commit(
        self, parent: str | None, files: Mapping[str, bytes | None], subject: str
    ) -> str:
        """Make a commit, which is no checkpoint until it is added as one. None removes a file."""
        stream = [
            b"commit refs/draft\nmark :1\n",
            b"committer Claudex <build@claudex.invalid> %d +0000\n" % time.time(),
            _data(subject.encode()),
            b"from %b\n" % parent.encode() if parent else b"",
            *(
                b"D %b\n" % _quoted(name)
                if data is None
                else b"M 644 inline %b\n%b" % (_quoted(name), _data(data))
                for name, data in files.items()
            ),
            b"\nget-mark :1\nreset refs/draft\n",  # With no ref to write, two can be made at once.
        ]
        return (await self._git("fast-import", "--quiet", stdin=b"".join(stream))).decode().strip()

    async def receive(self, pack: bytes) -> None:
        await self._git("index-pack", "--stdin", "--strict", stdin=pack)

    async def add_checkpoint(self, commit: str) -> Checkpoint:
        """Give a commit that was received a ref of its own, and describe it."""
        await self._git("update-ref", f"refs/checkpoints/{commit}", f"{commit}^{{commit}}")
        shown = await self._git(
            "show",
            "--format=%s%x00%P%x00%b",
            "--name-only",
            "--no-renames",
            "--first-parent",
            "-z",
            commit,
        )
        subject, parents, body, names = shown.decode(errors="replace").split("\0", 3)
        files = tuple(names.lstrip("\n").split("\0")[:-1][:_MAX_FILES_LISTED])
        point = Checkpoint(commit, headline(subject, 200), time.time(), files, parent=parents[:40])
        return marks.read(point, body)

    async def pack(self, commit: str, *known: str) -> bytes:
        revisions = _lines([commit, *(f"^{each}" for each in known)])
        return await self._git("pack-objects", "-q", "--revs", "--stdout", stdin=revisions)

    async def archive(self, commit: str, kind: str = "tar") -> bytes:
        return await self._git("archive", f"--format={kind}", commit)

    async def bundle(self, commit: str) -> bytes:
        await self._git("update-ref", "refs/heads/main", commit)
        return await self._git("bundle", "create", "-q", "-", "HEAD", "main")

    async def read(self, commit: str, name: str) -> str:
        """A text file of a commit; empty if it has none."""
        found = await self._git("cat-file", "--batch", stdin=_lines([f"{commit}:{name}"]))
        return found.partition(b"\n")[2].decode("utf-8-sig", errors="replace")

    async def files(self, commit: str) -> dict[str, Blob]:
        """The plain files of a commit, by their paths. Links are left out."""
        listing = os.fsdecode(await self._git("ls-tree", "-r", "-l", "-z", commit))
        entries = (entry.split("\t", 1) for entry in listing.split("\0") if entry[:3] == "100")
        return {name: Blob(facts.split()[2], int(facts.split()[3])) for facts, name in entries}

    async def blobs(self, blobs: Sequence[Blob]) -> list[bytes]:
        found = io.BytesIO(
            await self._git("cat-file", "--batch", stdin=_lines([blob.name for blob in blobs]))
        )
        return [found.read(int(found.readline().split()[2]) + 1)[:-1] for _ in blobs]

    async def changed_files(self, one: str, another: str) -> list[str]:
        names = await self._git("diff-tree", "-r", "--name-only", "-z", one, another)
        return names.decode(errors="replace").split("\0")[:-1]

    async def contents(self, revisions: Sequence[str]) -> bytes:
        """Every commit, folder and file that these revisions reach, run together."""
        listing = ("rev-list", "--objects", "--no-object-names", "--stdin")
        objects = await self._git(*listing, stdin=_lines(revisions))
        return await self._git("cat-file", "--batch", stdin=objects)

    async def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        return await git.in_bare(self._folder, args, stdin)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))


def _lines(texts: Sequence[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()
