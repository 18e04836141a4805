"""A commit of the chosen files and no others. If it fails, the index is as it was."""

import re
import uuid
from collections.abc import Collection

import trio
from msgspec.structs import replace

from claudex.actors.services import Services
from claudex.projects.git import joined, literal
from claudex.projects.working_diff import WorkingTree
from claudex.protocol.failures import Refusal, failure
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Job
from claudex.protocol.records import Failure
from claudex.protocol.turn_request import Choice
from claudex.protocol.turns import Chat
from claudex.review import change, material, process, prompts
from claudex.review.branch import Branch
from claudex.review.commands import MAX_TEXT, Commit, DraftMessage
from claudex.review.process import Shell
from claudex.store import ledger

_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")
_DRAFT_TOKENS = 20_000
_FENCED = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)


async def draft(services: Services, asked: DraftMessage) -> dict[str, object]:
    chat, branch = await change.locate(services, asked.chat_id)
    files = _chosen(await change.read(services, branch, WorkingTree.uncommitted), asked.files)
    return {"message": await _drafted(services, chat, branch, asked, files)}


async def commit(services: Services, asked: Commit) -> dict[str, object]:
    chat, branch = await change.locate(services, asked.chat_id)
    name, shell = branch.require_name(), Shell(branch.folder, services.environment)
    if asked.files is None and not branch.in_worktree:
        raise Refusal(
            "bad_request", "This is your own checkout, so name the files to commit as `files`."
        )
    changed = await change.read(services, branch, WorkingTree.uncommitted)
    files = _chosen(changed, asked.files)
    merging = await shell.has("MERGE_HEAD")
    if merging:
        await _require_whole_merge(shell, branch, changed, files)
    message = (asked.message or "").strip()
    if not (message or merging):  # For a merge, git has one ready.
        message = await _drafted(services, chat, branch, asked, files)
    done = await _commit(shell, files, message, merging)
    made = await shell.ask("log", "-1", "--no-show-signature", "--format=%H%n%B")
    commit_id, _, message = made.text.partition("\n")
    names = [_shown(file) for file in files]
    return {"commit": commit_id, "branch": name, "message": message, "files": names, "output": done}


def _chosen(changed: list[bytes], wanted: Collection[str] | None) -> list[bytes]:
    names = set(map(_shown, changed) if wanted is None else wanted)
    if unknown := sorted(names - set(map(_shown, changed))):
        raise Refusal(
            "conflict", "These have no change to commit: {files}", files=", ".join(unknown)
        )
    return [file for file in changed if _shown(file) in names]


async def _require_whole_merge(
    shell: Shell, branch: Branch, changed: list[bytes], files: list[bytes]
) -> None:
    """A merge that was begun here is committed with all that is staged, and only once resolved."""
    staged = await shell.ask("diff", "--cached", "--name-only", "--no-renames", "--relative", "-z")
    if set(staged.names) & set(changed) - set(files) or branch.folder != branch.root:
        raise Refusal("conflict", "A merge is under way here, so it can only be committed whole.")
    if not (unmerged := await _unmerged(shell)):
        return
    checked = await shell.git("diff", "--check", "HEAD", "--", *map(literal, unmerged))
    if marks := [row for row in checked.text.splitlines() if row.endswith("conflict marker")]:
        advice = Failure.of("git", "The merge that is under way here still has conflicts.")
        raise process.refusal(advice, "\n".join(marks))


async def _unmerged(shell: Shell) -> list[bytes]:
    return (await shell.ask("diff", "--name-only", "--diff-filter=U", "-z")).names


async def _commit(shell: Shell, files: list[bytes], message: str, merging: bool) -> str:
    if not (files or merging):
        raise Refusal("conflict", "There is nothing to commit.")
    untracked = (await shell.ask("ls-files", "--others", "--exclude-standard", "-z")).names
    new = sorted(set(files) & set(untracked))
    # An unresolved file that came out as it was before the merge is not among the changed.
    paths = [*files, *await _unmerged(shell)] if merging else files
    scope = ["--include" if merging else "--only", *_LISTED] if paths else []
    words = [f"--message={message}"] if message else ["--no-edit", "--cleanup=strip"]
    before = (await shell.git("rev-parse", "HEAD")).text
    try:
        if new:
            await shell.ask("add", "--intent-to-add", *_LISTED, stdin=_literal(new))
        done = await shell.git("commit", *words, *scope, stdin=_literal(paths))
    finally:
        with trio.CancelScope(shield=True):
            if new and (await shell.git("rev-parse", "HEAD")).text == before:
                await shell.git(
                    "update-index", "--force-remove", "-z", "--stdin", stdin=joined(new)
                )
    if done.status:
        raise done.refusal(Failure.of("git", "Git or one of its hooks refused the commit."))
    return done.words


async def _drafted(
    services: Services, chat: Chat, branch: Branch, asked: DraftMessage, files: list[bytes]
) -> str:
    """By the author unless another is named, in a session that is thrown away."""
    if not files:
        raise Refusal("conflict", "There is nothing to commit.")
    if services.simulated:
        return chat.title
    turns = await material.turns_of(services, chat)
    writer = material.author(services, turns)
    if asked.provider and asked.provider != writer.provider:
        writer = Choice(asked.provider, services.model_of(asked.provider))
    room = min(await material.room(services, writer), _DRAFT_TOKENS)
    shown = await material.shown(services, chat, branch, room * 2 // 3, set(map(_shown, files)))
    log = await Shell(branch.folder, services.environment).git(
        "log", "-10", "--no-merges", "--no-show-signature", "--format=%s"
    )
    prompt = prompts.draft(material.asked(turns), log.text.splitlines(), shown, room // 2)
    engine = services.engines[writer.provider].identity
    job = Job(chat.chat_id, uuid.uuid4().hex, engine, prompt, Plan("fresh"), writer.model)
    answer = await services.pool.run_alone(replace(job, task="aside"))
    await services.history.ask(ledger.record_for_chat, "draft", chat.chat_id, answer)
    if answer.error or answer.blank:
        raise Refusal.from_failure(answer.error or failure(engine, "other", "It said nothing"))
    return _FENCED.sub(r"\1", answer.last_text).replace("\0", "").strip()[:MAX_TEXT]


def _literal(paths: list[bytes]) -> bytes:
    return joined(map(literal, paths))


def _shown(path: bytes) -> str:
    return path.decode(errors="replace")
