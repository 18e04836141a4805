"""A site in a git branch, pushed with the user's own git. It only ever adds a commit."""

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from claudex.builds.checkpoints.repository import Repository
from claudex.builds.publish import portable
from claudex.projects import git
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Record

_DOMAIN = "CNAME"  # GitHub commits this file when its user sets a custom domain.
_SECONDS = 900
_ELSEWHERE = ("GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_REMOTE = re.compile(r"(https?|ssh|git|file)://\S+|/.+|\w[\w.@-]*:[^:\s]\S*")
_LOGIN = re.compile(r"https?://[^/]*@|\w+://[^/]*:[^/]*@")
_GITHUB = re.compile(r"(?:\w+://)?(?:\w+@)?github\.com[:/]([\w-]+)/([\w.-]+?)(?:\.git)?/?")


class _Mark(Record, frozen=True):
    build_id: str
    commit: str
    contents: str


def require_remote(remote: str) -> None:
    if _LOGIN.match(remote):
        raise Refusal(
            "bad_request",
            "Leave the name and password out of the address. Git uses the sign-in that it has.",
        )
    if not _REMOTE.fullmatch(remote):
        raise Refusal(
            "bad_request",
            "That is not the address of a repository, such as https://github.com/you/site.",
        )


async def push(
    files: Mapping[str, bytes],
    remote: str,
    branch: str,
    *,
    build_id: str,
    commit: str,
    environment: Mapping[str, str],
) -> str | None:
    """Gives the address of the branch's custom domain, if it has one."""
    with tempfile.TemporaryDirectory(prefix="claudex-publish-") as name:
        folder, ref = Path(name), f"refs/heads/{branch}"
        await git.create(folder, "* -text")
        repository, theirs = Repository(folder), _users_git(folder, environment)
        tip, held = await trio.to_thread.run_sync(_fetch, theirs, remote, ref)
        old = await _read_mark(repository, tip) if tip else None
        ours = old and (old.build_id, old.contents) == (build_id, _contents(held))
        if held.keys() - {_DOMAIN} and not ours:
            raise Refusal(
                "conflict",
                "The branch {branch} holds something that this build did not put there, so it was "
                "left as it is. Choose a new branch.",
                branch=branch,
            )
        files = {**files, ".nojekyll": b""}  # Or GitHub leaves out names that begin with _.
        new = _Mark(build_id, commit, _contents(await trio.to_thread.run_sync(_blob_ids, files)))
        if new != old:
            changes: dict[str, bytes | None] = dict.fromkeys(held.keys() - files.keys() - {_DOMAIN})
            changes |= {**files, **portable.mark(build_id, commit, contents=new.contents)}
            tip = await repository.commit(tip, changes, f"Publish version {commit[:7]}")
            await trio.to_thread.run_sync(theirs, "push", "--quiet", "--", remote, f"{tip}:{ref}")
        assert tip
        domain = (await repository.read(tip, _DOMAIN)).strip()
    return f"https://{domain}/" if re.fullmatch(r"[a-zA-Z0-9.-]+", domain) else None


def pages_address(remote: str) -> str | None:
    if not (found := _GITHUB.fullmatch(remote)):
        return None
    host, name = f"{found[1].lower()}.github.io", found[2]
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def _users_git(folder: Path, environment: Mapping[str, str]) -> git.Git:
    """With their configuration and sign-in. It has no terminal, so it fails where it would ask."""
    kept = {name: text for name, text in environment.items() if name not in _ELSEWHERE}
    return git.Git(folder, kept | {"GIT_DIR": str(folder), "GIT_TERMINAL_PROMPT": "0"}, _SECONDS)


def _fetch(theirs: git.Git, remote: str, ref: str) -> tuple[str | None, dict[str, str]]:
    """The branch's last commit if it has one, and the id of everything in that by its path."""
    if theirs("check-ref-format", "--normalize", ref, worst=1) != f"{ref}\n".encode():
        raise Refusal("bad_request", "Git does not allow that name for a branch.")
    try:
        listed = theirs("ls-remote", "--", remote, ref).split()
    except Refusal as refusal:
        raise Refusal(
            "conflict",
            "Git could not open that repository. Check that it exists, and that git is signed in "
            "to it on this computer. {cause}",
            cause=refusal.failure.params.get("cause", refusal),
        ) from refusal
    if ref.encode() not in listed:
        return None, {}
    theirs("fetch", "--quiet", "--depth=1", "--no-tags", "--", remote, ref)
    tip = theirs("rev-parse", "FETCH_HEAD").decode().strip()
    entries = (os.fsdecode(row).split("\t", 1) for row in theirs.records("ls-tree", "-rz", tip))
    return tip, {path: facts.split()[2] for facts, path in entries}


async def _read_mark(repository: Repository, tip: str) -> _Mark | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(await repository.read(tip, portable.MARK), type=_Mark)
    return None


def _blob_ids(files: Mapping[str, bytes]) -> dict[str, str]:
    return {
        name: hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        for name, content in files.items()
    }


def _contents(ids: Mapping[str, str]) -> str:
    """Changes if anyone adds, edits or removes a file of the site."""
    listing = sorted(pair for pair in ids.items() if pair[0] not in (portable.MARK, _DOMAIN))
    return hashlib.sha256(ascii(listing).encode()).hexdigest()
