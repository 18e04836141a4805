"""Claude Code's session files: a tree of rows, each naming its parent, among much bookkeeping."""

from array import array
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from claudex.engines.claude import actions, approvals, prompt_rows, todos
from claudex.engines.claude import frames as f
from claudex.engines.claude.launch import OUR_SESSIONS
from claudex.engines.claude.session_prompts import command_after, prompt_of, tagged, without_context
from claudex.engines.description import SessionFormat, SessionHead
from claudex.engines.imported_turn import ImportedTurn, Prompt, TurnBuilder
from claudex.engines.session_file import UUID, Row, RowFile
from claudex.protocol import events as ev
from claudex.protocol.content import text_of
from claudex.protocol.failures import kind_of_status
from claudex.protocol.parts import Todo
from claudex.protocol.records import Identity, Words
from claudex.protocol.text import well_formed

_TAIL_BYTES = 64_000  # The CLI keeps a session's title this near to the end, for its own list.
_NO_MODEL = "<synthetic>"


class _Message(f.ApiMessage):
    usage: Any = None  # It is not imported, so no change in it can cost a reply.
    stop_reason: str | None = None


class _Row(msgspec.Struct, rename="camel"):
    """A row of the user's or the assistant's."""

    message: _Message
    uuid: str
    is_api_error_message: bool = False
    is_aborted_mid_stream: bool = False
    api_error_status: int | None = None
    tool_use_result: Any = None
    tool_denial_kind: str | None = None
    tool_call_ended: str | None = None


def _goes_on(row: Row) -> bool:
    """Whether the row cannot begin a conversation. Some releases gave such a row no parent."""
    match row:
        case {"type": "assistant"} | {"subtype": "compact_boundary"} | {"isCompactSummary": True}:
            return True
        case {"message": {"content": [{"type": "tool_result"}, *_]}}:
            return True
    return False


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
        self._turn: TurnBuilder | None = None
        self._command: Prompt | None = None  # It is a prompt only if a model answers it.
        self._message_id = ""
        self._calls: dict[str, f.Block] = {}
        self._todos: tuple[Todo, ...] = ()

    def turns(self) -> Iterator[ImportedTurn | None]:
        branch = yield from self._branch()
        for row, on_branch in zip(self._file, branch, strict=False):
            yield self._read(row) if on_branch or self._is_parallel(row) else None
        yield self._build()

    def _branch(self) -> Generator[None, None, bytearray]:
        """For each row, whether it leads to the newest message. Others were rewound."""
        indexes: dict[int, int] = {}  # By the uuid's hash, which takes a third of the memory.
        parents, prompts, newest = array("l"), bytearray(), -1
        for index, row in enumerate(self._file):
            uuid, parent = row.get("uuid"), row.get("parentUuid") or row.get("logicalParentUuid")
            # Where a parent is lost, the message before stands in for it.
            parents.append(
                indexes.get(hash(str(parent)), newest) if parent or _goes_on(row) else -1
            )
            prompts.append(False)
            if isinstance(uuid, str) and hash(uuid) not in indexes and not row.get("isSidechain"):
                indexes[hash(uuid)], prompts[index] = index, bool(prompt_of(row))
                if row.get("type") in ("user", "assistant") or prompts[index]:
                    newest = index
            yield None
        branch = bytearray(len(parents))
        while newest >= 0:
            branch[newest], newest = True, parents[newest]
        # A rewind to the very start cannot be told from a chain that broke at a prompt.
        if earlier := prompts.count(True, 0, branch.find(True)):
            self.missing.append(
                Words.of(
                    "incomplete",
                    "This session starts over partway through. Earlier turns left out: {count}.",
                    count=earlier,
                )
            )
        return branch

    def _read(self, row: Row) -> ImportedTurn | None:
        ended = None
        if prompt := prompt_of(row) or (self._command if is_reply(row) else None):
            if self._turn and "attachment" in row:  # The reply goes on under the new prompt.
                self._turn.set_status("completed")
            ended = self._build()
            self._turn = TurnBuilder(self._engine, prompt, row.get("timestamp"))
            self._command = None
        self._read_expansion(row)
        match row:
            case {"promptStopEndsTurn": True, "message": {"content": str(notice)}} if self._turn:
                self._turn.block(prompt_rows.block_reason(notice))
            case {"type": "assistant"} if self._turn and (data := self._file.convert(row, _Row)):
                self._assistant(self._turn, data)
            case {"type": "user"} if not prompt and (data := self._file.convert(row, _Row)):
                self._user(data)
            case {"subtype": "compact_boundary"} if self._turn:
                self._turn.reply.compacted()
            case {"subtype": "local_command"}:
                self._command = None
            case {"attachment": {"type": "queued_command", "prompt": str(text)}} if not prompt:
                self._cli_message("", text)
        return ended

    def _read_expansion(self, row: Row) -> None:
        if not (section := prompt_rows.expansion_in(row)):
            return
        files = prompt_rows.files_in(row)
        if self._command:
            self._command = self._command.expanded(section, files)
        elif "attachment" in row and self._turn and not self._turn.answered:
            self._turn.expand(section, files)

    def _is_parallel(self, row: Row) -> bool:
        """Tools that ran side by side fork the tree, though they belong to the one reply."""
        match row:
            case {"type": "assistant", "message": {"id": self._message_id}}:
                return bool(self._message_id)
            case {"type": "user", "message": {"content": [{"type": "tool_result"}, *_]}}:
                return not row.get("isSidechain")
        return False

    def _build(self) -> ImportedTurn | None:
        return self._turn.build() if self._turn else None

    def _assistant(self, turn: TurnBuilder, row: _Row) -> None:
        message, reply = row.message, turn.reply
        if row.is_api_error_message:
            detail = " ".join(block.text for block in message.blocks)
            turn.fail(kind_of_status(row.api_error_status), detail)
        if message.model == _NO_MODEL:
            return
        self._message_id = message.id
        if message.model:
            reply.answered_by(message.model)
        for position, block in enumerate(message.blocks):
            key = (row.uuid, position)
            if block.type == "text" and row.is_aborted_mid_stream:
                reply.stream(key, block.text)
            elif block.type == "text":
                reply.finish(key, block.text)
            elif block.type == "thinking":
                reply.finish(key, block.thinking, reasoning=True)
            elif block.type == "tool_use" and block.name in actions.NOT_ACTIONS:
                self._calls[block.id] = block
            elif block.type == "tool_use" and block.id not in reply.actions:
                turn.act(actions.started(block, None))
            is_final = block.type == "text" and message.stop_reason != "tool_use"
            turn.set_status("completed" if is_final else "interrupted")

    def _user(self, row: _Row) -> None:
        for block in row.message.blocks:
            if block.type == "text":
                self._cli_message(row.uuid, without_context(block.text))
            elif self._turn:
                self._result(self._turn, block, row)

    def _cli_message(self, uuid: str, text: str) -> None:
        self._command = command_after(self._command, uuid, text)
        if self._turn and text.startswith("[Request interrupted by user"):
            self._turn.set_status("interrupted")
        elif self._turn and text.startswith("<task-notification>"):
            _record_task_end(self._turn, text)

    def _result(self, turn: TurnBuilder, result: f.Block, row: _Row) -> None:
        action = turn.reply.actions.get(result.tool_use_id)
        if action and action.status == "running":
            meta = {"non_execution_kind": row.tool_denial_kind, "call_ended": row.tool_call_ended}
            turn.act(actions.ended(action, result, row.tool_use_result, [meta]))
        elif call := self._calls.pop(result.tool_use_id, None):
            if call.name in ("AskUserQuestion", "ExitPlanMode"):
                _record_answer(turn, call, result, row.tool_use_result)
            elif not result.is_error:
                self._todos = todos.update(turn.reply, self._todos, call, row.tool_use_result)


def _record_task_end(turn: TurnBuilder, text: str) -> None:
    """A sub-agent or a background command has ended."""
    if action := turn.reply.actions.get(tagged("tool-use-id", text)):
        status = {"completed": "done", "failed": "failed"}.get(tagged("status", text), "unknown")
        output = tagged("result", text) or tagged("summary", text)
        turn.act(replace(action, status=status, output=output))


def _record_answer(turn: TurnBuilder, call: f.Block, result: f.Block, outcome: Any) -> None:
    asked = turn.reply.ask(approvals.from_request(call.name, call.input, None))
    given = outcome.get("answers") if isinstance(outcome, dict) else None
    answers = {
        question.id: [well_formed(str(given[question.text]))]
        for question in asked.questions
        if isinstance(given, dict) and question.text in given
    }
    answered = replace(asked, status="denied" if result.is_error else "allowed", answers=answers)
    turn.reply.add(ev.ApprovalResolved(asked.approval_id, answered))


def _head(file: RowFile) -> SessionHead:
    name = file.path.stem if UUID.fullmatch(file.path.stem) else None
    folder = prompt = command = None
    for row in file:
        name, folder = name or row.get("sessionId"), folder or row.get("cwd")
        if prompt := prompt_of(row) or (command if is_reply(row) else None):
            break
        match row:
            case {"type": "user", "message": {"content": content}}:
                command = command_after(command, "", without_context(text_of(content)))
            case {"subtype": "local_command"}:
                command = None
    hidden = str(name).startswith(OUR_SESSIONS)
    return SessionHead(name, folder, prompt, hidden, title=_title(file))


def _title(file: RowFile) -> str:
    """The last that the user gave the session, or else that the CLI made up."""
    given = made = ""
    for row in RowFile(file.path, max(0, file.size - _TAIL_BYTES)):
        match row:
            case {"type": "custom-title", "customTitle": str(title)}:
                given = title
            case {"type": "ai-title", "aiTitle": str(title)}:
                made = title
    return given or made


FORMAT = SessionFormat(
    pattern="projects/*/*.jsonl",
    resume="claude --resume",
    head=_head,
    has_header=False,
    is_message=lambda row: bool(prompt_of(row) or is_reply(row)),
    reader=Reader,
)
