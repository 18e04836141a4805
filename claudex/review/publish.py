"""Pushing a branch, never by force, and opening its pull request."""

import re
import shutil

import msgspec
import trio

from claudex.actors.services import Services
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure
from claudex.review import branch as branches
from claudex.review import change, forges
from claudex.review.branch import HEADS, Branch
from claudex.review.commands import MAX_TEXT, OpenPullRequest, Push
from claudex.review.forges import Home
from claudex.review.process import Done, Shell

_OPENED = re.compile(r"https?://\S+/(?:pull|merge_requests)/\d+")
_OPEN_AT_GITLAB = re.compile(r"merge request already exists for this source branch: !(\d+)")
_SIGN_IN = re.compile(r"auth login|\b401\b")
_BEHIND = re.compile(r"\[rejected\].*\((fetch first|non-fast-forward)\)")


class _Proposal(msgspec.Struct, frozen=True):
    source: Home | None
    target: Home | None
    branch: str
    base: str
    title: str
    body: str
    draft: bool


async def push(services: Services, asked: Push) -> dict[str, object]:
    _, branch = await change.locate(services, asked.chat_id)
    name = asked.branch or branch.require_name()
    remote = await trio.to_thread.run_sync(_remote, branch, name, asked.remote)
    output = await _push(Shell(branch.root, services.environment), name, remote)
    return {"branch": name, "remote": remote, "output": output}


async def open_pull_request(services: Services, asked: OpenPullRequest) -> dict[str, object]:
    chat, branch = await change.locate(services, asked.chat_id, asked.base)
    name, base = branch.require_name(), branch.require_base()
    remote = await trio.to_thread.run_sync(_remote, branch, name, asked.remote)
    shell = Shell(branch.root, services.environment)
    title, body = await _described(shell, branch, chat.title)
    source, upstream = await _home(shell, remote), await _home(shell, "upstream")
    target = upstream if source and upstream and upstream.host == source.host else source
    words = (asked.title.strip() or title, body if asked.body is None else asked.body)
    proposal = _Proposal(source, target, name, base, *words, asked.draft)
    program = await _program(shell, source)
    link = forges.compare_link(source, target, name, base) if source and target else None
    if not (program or link):
        raise Refusal(
            "conflict",
            "The remote {remote} is not on a forge, so it has no pull requests.",
            remote=remote,
        )
    await _push(shell, name, remote)
    answer = {"branch": name, "base": base, "remote": remote, "opened": False, "url": link}
    if not program:
        return answer | {"output": ""}
    done = await (_with_gh if program == "gh" else _with_glab)(shell, proposal)
    if url := _opened(done, target):
        return answer | {"opened": True, "url": url, "output": done.words}
    if link and (not done.status or _SIGN_IN.search(done.unwrapped)):
        return answer | {"output": done.words}
    raise done.refusal(
        Failure.of("forge", "The branch is pushed, but {program} opened nothing.", program=program)
    )


def _remote(branch: Branch, name: str, wanted: str | None) -> str:
    if not branches.tip(branch.repository, HEADS + name):
        raise Refusal("conflict", "This repository has no branch {branch}.", branch=name)
    remote = wanted or branch.remote_of(name)
    if not remote or remote not in branch.remotes():
        raise Refusal("conflict", "There is no such remote to push to. See `git remote`.")
    return remote


async def _push(shell: Shell, name: str, remote: str) -> str:
    tracks = not (await shell.git("config", "--get", f"branch.{name}.merge")).status
    flags = [] if tracks else ["--set-upstream"]
    # With both sides named, no configured refspec can turn it into a forced push.
    done = await shell.git("push", *flags, "--", remote, f"{HEADS}{name}:{HEADS}{name}")
    if done.status and _BEHIND.search(done.words):
        raise done.refusal(
            Failure.of(
                "behind",
                "{remote} has commits that {branch} lacks. Bring them in, then push again.",
                remote=remote,
                branch=name,
            )
        )
    if done.status:
        raise done.refusal(Failure.of("git", "Git, a hook or the remote refused the push."))
    return done.words


async def _described(shell: Shell, branch: Branch, chat_title: str) -> tuple[str, str]:
    """One commit speaks for itself. Several are listed under the chat's title."""
    form = ("--reverse", "--no-merges", "--no-show-signature", "-z", "--format=%s%n%b")
    log = await shell.ask("log", *form, f"{branch.start}..HEAD", "--")
    commits = [each.decode(errors="replace").partition("\n") for each in log.names]
    if not commits:
        raise Refusal("conflict", "This branch has no commits of its own yet. Commit first.")
    if len(commits) == 1:
        return commits[0][0], commits[0][2].strip()[:MAX_TEXT]
    return chat_title, "\n".join(f"- {subject}" for subject, _, _ in commits)[:MAX_TEXT]


async def _home(shell: Shell, remote: str) -> Home | None:
    """By its address as written or, if that is a short form, as git rewrites it."""
    written = forges.home_of((await shell.git("config", "--get", f"remote.{remote}.url")).text)
    if written and "." in written.host:
        return written
    return forges.home_of((await shell.git("remote", "get-url", "--", remote)).text)


async def _program(shell: Shell, home: Home | None) -> str | None:
    """The user's own for that forge. On a host of their own, the one that is signed in there."""
    installed = [n for n in ("gh", "glab") if shutil.which(n, path=shell.environment.get("PATH"))]
    if not home:  # It may know the repository by another remote.
        return next(iter(installed), None)
    if home.program:
        return home.program if home.program in installed else None
    for program in installed:
        if not (await shell.run(program, "auth", "status", f"--hostname={home.host}")).status:
            return program
    return None


async def _with_gh(shell: Shell, p: _Proposal) -> Done:
    head = f"{p.source.owner}:{p.branch}" if p.source and p.source != p.target else p.branch
    args = ["--base", p.base, "--head", head, f"--title={p.title}", f"--body={p.body}"]
    args += ["--repo", p.target.url] if p.target else []
    return await shell.run("gh", "pr", "create", *args, *["--draft"] * p.draft)


async def _with_glab(shell: Shell, p: _Proposal) -> Done:
    body = " -" if p.body == "-" else p.body  # A dash alone would open an editor.
    args = ["--target-branch", p.base, "--source-branch", p.branch, f"--title={p.title}"]
    args += [f"--description={body}", "--yes"]
    args += ["--repo", p.target.url] if p.target else []
    args += ["--head", p.source.url] if p.source and p.source != p.target else []
    return await shell.run("glab", "mr", "create", *args, *["--draft"] * p.draft)


def _opened(done: Done, target: Home | None) -> str | None:
    """The address of the new pull request, or of the one that the branch already has."""
    if target and (found := _OPEN_AT_GITLAB.search(done.unwrapped)):
        return f"{target.url}/-/merge_requests/{found[1]}"
    urls: list[str] = _OPENED.findall(done.words if done.status else done.text)
    return urls[-1] if urls and (not done.status or "already exists" in done.words) else None
