"""Claude Code's session files: a tree of rows, each naming its parent, among much bookkeeping."""

import re
from array import array
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from claudex.engines.claude import actions, approvals, todos
from claudex.engines.claude import frames as f
from claudex.engines.claude.launch import OUR_SESSIONS
from claudex.engines.description import SessionFormat, SessionHead
from claudex.engines.imported_turn import Copied, Copy, Prompt
from claudex.engines.session_file import UUID, Row, RowFile
from claudex.protocol import events as ev
from claudex.protocol.content import Binary
from claudex.protocol.failures import kind_of_status
from claudex.protocol.parts import Todo
from claudex.protocol.records import Identity, Words
from claudex.protocol.text import well_formed

# What the CLI itself says in the user's name.
_NOT_TYPED = re.compile(
    r"\s*(<(system-reminder|local-command-\w+|command-(name|message)|bash-(input|stdout|stderr)"
    r"|task-notification|ide_\w+)>|\[Request interrupted by user)"
)
_NO_MODEL = "<synthetic>"


class _Message(f.ApiMessage):
    usage: Any = None  # It is not copied, so no change in it can cost a reply.
    stop_reason: str | None = None


class _Said(msgspec.Struct, rename="camel"):
    """A row of the user's or the assistant's."""

    message: _Message
    uuid: str
    is_api_error_message: bool = False
    is_aborted_mid_stream: bool = False
    api_error_status: int | None = None
    tool_use_result: Any = None
    tool_denial_kind: str | None = None
    tool_call_ended: str | None = None


def prompt_of(row: Row) -> Prompt | None:
    """What the user typed, if that is what the row holds."""
    if row.get("isSidechain") or row.get("isMeta") or row.get("isCompactSummary"):
        return None
    match row:
        case {"type": "user", "uuid": str(key), "message": {"content": content}}:
            pass
        case {  # Typed while the engine was working.
            "uuid": str(key),
            "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": content},
        }:
            pass
        case _:
            return None
    texts, files = [], []
    for block in content if isinstance(content, list) else [{"text": content}]:
        match block:
            case {"type": "tool_result"}:
                return None
            case {"text": str(text)} if not _NOT_TYPED.match(text):
                texts.append(text)
            case {"source": {"media_type": str(media_type), "data": str(data), "type": "base64"}}:
                files.append(Binary(media_type, data))
    return Prompt(key, "\n".join(texts), files) if files or any(map(str.strip, texts)) else None


def is_reply(row: Row) -> bool:
    match row:
        case {"type": "assistant", "message": {"model": model}}:
            return bool(model != _NO_MODEL and not row.get("isSidechain"))
    return False


class Reader:
    def __init__(self, engine: Identity, file: RowFile, home: Path) -> None:
        self._engine = engine
        self.files = [file]
        self.passes = 2
        self.missing: list[Words] = []
        self._file = file
        self._copy: Copy | None = None
        self._command: Prompt | None = None  # It is a prompt only if a model answers it.
        self._message_id = ""
        self._calls: dict[str, f.Block] = {}
        self._todos: tuple[Todo, ...] = ()

    def turns(self) -> Iterator[Copied | None]:
        branch = yield from self._branch()
        for row, on_branch in zip(self._file, branch, strict=False):
            yield self._read(row) if on_branch or self._beside(row) else None
        yield self._finished()

    def _branch(self) -> Generator[None, None, bytearray]:
        """For each row, whether it leads to the newest message. Others were rewound."""
        places: dict[int, int] = {}  # By the uuid's hash, which takes a third of the memory.
        parents, newest = array("l"), -1
        for place, row in enumerate(self._file):
            uuid, parent = row.get("uuid"), row.get("parentUuid") or row.get("logicalParentUuid")
            # Where a parent was lost with a damaged line, the message before stands in for it.
            parents.append(places.get(hash(str(parent)), newest) if parent else -1)
            if isinstance(uuid, str) and hash(uuid) not in places and not row.get("isSidechain"):
                places[hash(uuid)] = place
                if row.get("type") in ("user", "assistant") or prompt_of(row):
                    newest = place
            yield None
        branch = bytearray(len(parents))
        while newest >= 0:
            branch[newest], newest = True, parents[newest]
        return branch

    def _read(self, row: Row) -> Copied | None:
        ended = None
        if prompt := prompt_of(row) or (self._command if is_reply(row) else None):
            if self._copy and "attachment" in row:  # The reply goes on under the new prompt.
                self._copy.status = "completed"
            ended = self._finished()
            self._copy, self._command = Copy(self._engine, prompt, row.get("timestamp")), None
        match row:
            case {"type": "assistant"} if self._copy and (said := self._file.shaped(row, _Said)):
                self._assistant(self._copy, said)
            case {"type": "user"} if not prompt and (said := self._file.shaped(row, _Said)):
                self._user(said)
            case {"subtype": "compact_boundary"} if self._copy:
                self._copy.reply.compacted()
            case {"subtype": "local_command"}:
                self._command = None
            case {"attachment": {"type": "queued_command", "prompt": str(text)}} if not prompt:
                self._remark("", text)
        return ended

    def _beside(self, row: Row) -> bool:
        """Tools that ran side by side fork the tree, though they belong to the one reply."""
        match row:
            case {"type": "assistant", "message": {"id": self._message_id}}:
                return bool(self._message_id)
            case {"type": "user", "message": {"content": [{"type": "tool_result"}, *_]}}:
                return not row.get("isSidechain")
        return False

    def _finished(self) -> Copied | None:
        return self._copy.finished() if self._copy else None

    def _assistant(self, copy: Copy, said: _Said) -> None:
        message, reply = said.message, copy.reply
        if said.is_api_error_message:
            detail = " ".join(block.text for block in message.blocks)
            copy.fail(kind_of_status(said.api_error_status), detail)
        if message.model == _NO_MODEL:
            return
        self._message_id = message.id
        if message.model:
            reply.answered_by(message.model)
        for position, block in enumerate(message.blocks):
            key, goes_on = (said.uuid, position), message.stop_reason == "tool_use"
            if block.type == "text" and said.is_aborted_mid_stream:
                reply.stream(key, block.text)
            elif block.type == "text":
                reply.finish(key, block.text)
            elif block.type == "thinking":
                reply.finish(key, block.thinking, reasoning=True)
            elif block.type == "tool_use" and block.name in actions.NOT_ACTIONS:
                self._calls[block.id] = block
            elif block.type == "tool_use" and block.id not in reply.actions:
                copy.act(actions.begun(block, None))
            copy.status = "completed" if block.type == "text" and not goes_on else "interrupted"

    def _user(self, said: _Said) -> None:
        for block in said.message.blocks:
            if block.type == "text":
                self._remark(said.uuid, block.text)
            elif self._copy:
                self._result(self._copy, block, said)

    def _remark(self, uuid: str, text: str) -> None:
        if text.startswith("<local-command-std"):
            self._command = None
        elif text.startswith("<command-") and (name := _tagged("command-name", text)):
            self._command = Prompt(uuid, f"{name} {_tagged('command-args', text)}".strip())
        elif self._copy and text.startswith("[Request interrupted by user"):
            self._copy.status = "interrupted"
        elif self._copy and text.startswith("<task-notification>"):
            _record_report(self._copy, text)

    def _result(self, copy: Copy, result: f.Block, said: _Said) -> None:
        action = copy.reply.actions.get(result.tool_use_id)
        if action and action.status == "running":
            meta = [
                {"non_execution_kind": said.tool_denial_kind, "call_ended": said.tool_call_ended}
            ]
            frame = f.User(
                said.message, tool_use_result=said.tool_use_result, tool_result_meta=meta
            )
            copy.act(actions.ended(action, result, frame))
        elif call := self._calls.pop(result.tool_use_id, None):
            if call.name in ("AskUserQuestion", "ExitPlanMode"):
                _record_answer(copy, call, result, said.tool_use_result)
            elif not result.is_error:
                before, self._todos = (
                    self._todos,
                    todos.after(self._todos, call, said.tool_use_result),
                )
                if self._todos != before:
                    copy.reply.add(ev.TodosUpdated(self._todos))


def _record_report(copy: Copy, text: str) -> None:
    """A sub-agent or a background command has ended."""
    if action := copy.reply.actions.get(_tagged("tool-use-id", text)):
        status = {"completed": "done", "failed": "failed"}.get(_tagged("status", text), "unknown")
        output = _tagged("result", text) or _tagged("summary", text)
        copy.act(replace(action, status=status, output=output))


def _record_answer(copy: Copy, call: f.Block, result: f.Block, outcome: Any) -> None:
    asked = copy.reply.ask(approvals.asked(call.name, call.input, None))
    given = outcome.get("answers") if isinstance(outcome, dict) else None
    answers = {
        question.id: [well_formed(str(given[question.text]))]
        for question in asked.questions
        if isinstance(given, dict) and question.text in given
    }
    answered = replace(asked, status="denied" if result.is_error else "allowed", answers=answers)
    copy.reply.add(ev.ApprovalResolved(asked.approval_id, answered))


def _tagged(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _head(file: RowFile) -> SessionHead:
    name = file.path.stem if UUID.fullmatch(file.path.stem) else None
    folder = prompt = None
    for row in file:
        name, folder = name or row.get("sessionId"), folder or row.get("cwd")
        if prompt := prompt_of(row):
            break
    return SessionHead(name, folder, prompt, hidden=str(name).startswith(OUR_SESSIONS))


FORMAT = SessionFormat(
    pattern="projects/*/*.jsonl",
    resume="claude --resume",
    head=_head,
    has_header=False,
    is_speech=lambda row: bool(prompt_of(row) or is_reply(row)),
    reader=Reader,
)
