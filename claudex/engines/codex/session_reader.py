"""Codex's session files, its rollouts: what the model was sent and what happened, in order.

A thread that was forked or rewound goes on in a new rollout, which names the place in an older
one where it starts. Until September 2025 a rollout was a header and then bare items.
"""

import hashlib
import math
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

from claudex.engines.codex.server import CLIENT
from claudex.engines.codex.session_actions import ActionReader
from claudex.engines.description import SessionFormat, SessionHead
from claudex.engines.imported_turn import ImportedTurn, Prompt, TurnBuilder
from claudex.engines.session_file import Row, RowFile
from claudex.protocol import expansion
from claudex.protocol.content import Binary, text_of
from claudex.protocol.failures import Kind
from claudex.protocol.records import Identity, Words
from claudex.protocol.steps import is_note

# What the CLI itself says in the user's name, for rollouts that do not label it.
_NOT_TYPED = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|turn_aborted|skill"
    r"|user_shell_command|subagent_notification)>)"
)
# What the editor extension and the app put before the user's words.
_PREAMBLE = re.compile(
    r"\s*(# (?:Context from my IDE setup|Files mentioned by the user):.*?)"
    r"^## My request(?: for Codex)?:\s*",
    re.DOTALL | re.MULTILINE,
)
_FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")
_SKILL = re.compile(r"<skill>\n(.*)</skill>", re.DOTALL)
_ROLLOUT = "rollout-*.jsonl"
_AROUND_IMAGE = re.compile(r"<image( name=.*)?>|</image>")
_DATA_URL = re.compile(r"data:([\w/+.-]+);base64,")
_KINDS: dict[str, Kind] = {
    "context_window_exceeded": "context_overflow",
    "server_overloaded": "overloaded",
    "usage_limit_exceeded": "usage_limit",
}


def rows_of(file: RowFile) -> Iterator[Row]:
    """In today's shape, whichever release wrote them."""
    began = None
    for number, row in enumerate(file):
        if (wrapped := _wrapped(row)) is not row:
            # A bare item has no time, and no id to tell two prompts of the same words apart.
            began = wrapped["timestamp"] = row.get("timestamp", began)
            row["id"] = row.get("id") or f"row-{number}"
        yield wrapped


def _wrapped(row: Row) -> Row:
    match row:
        case {"payload": _}:
            return row
        case {"id": str(), "timestamp": str()} if "type" not in row:
            return {"type": "session_meta", "payload": row}
        case {"type": "message" | "reasoning"} | {"type": str(), "call_id": _}:
            return {"type": "response_item", "payload": row}
    return row


def prompt_of(row: Row) -> Prompt | None:
    """What the user typed, if that is what the row holds."""
    match row:
        case {"type": "response_item", "payload": {"role": "user", "content": list(parts)} as item}:
            pass
        case _:
            return None
    labels: dict[int, object] = {}
    match item:
        case {"internal_chat_message_metadata_passthrough": {"content_item_kinds": list(kinds)}}:
            labels = dict(enumerate(kinds))
    texts, files = [], []
    for index, part in enumerate(parts):
        match part:
            case {"image_url": str(url)} if found := _DATA_URL.match(url):
                files.append(Binary(found[1], url[found.end() :]))
            case {"text": str(text)} if _typed(text, str(labels.get(index, "unknown"))):
                texts.append(text)
    if not (files or any(map(str.strip, texts))):
        return None
    key = (
        item.get("id") or hashlib.sha256(ascii((row.get("timestamp"), texts)).encode()).hexdigest()
    )
    if found := _PREAMBLE.match(typed := "\n".join(texts)):
        request = Prompt(str(key), typed[found.end() :].rstrip(), files)
        return request.expanded(found[1].strip(), ())
    return Prompt(str(key), typed, files)


def _typed(text: str, label: str) -> bool:
    by_user = not _NOT_TYPED.match(text) if label == "unknown" else label.startswith("user.")
    return by_user and not _AROUND_IMAGE.fullmatch(text) and not is_note(text)


def is_reply(row: Row) -> bool:
    match row:
        case {"metadata": {"compaction_output": True}}:
            return False
        case {"type": "response_item", "payload": {"role": "assistant"} | {"call_id": _}}:
            return True
    return False


def meta_of(file: RowFile) -> Row:
    """What a rollout says of itself before anything else; empty if this is none."""
    for row in rows_of(file):
        match row:
            case {"type": "session_meta", "payload": dict(meta)}:
                return meta
            case {"type": "response_item" | "user"}:
                break
    return {}


class Reader:
    def __init__(self, engine: Identity, file: RowFile, home: Path) -> None:
        # Where to look for the older rollouts that `file` starts from.
        rollouts = [*file.path.parent.glob(_ROLLOUT), *home.glob(FORMAT.pattern)]
        rollouts += (home / "archived_sessions").rglob(_ROLLOUT)
        self._engine = engine
        self.files = [file]
        self.missing: list[Words] = []
        self._ends: list[float] = [math.inf]  # For each file, the first row that is not ours.
        meta = meta_of(RowFile(file.path))
        # Only an older rollout is rewound in place, which takes a pass of its own to find out.
        self.passes = 1 if meta.get("history_mode") == "paginated" else 2
        while older := self._older(meta, rollouts):
            meta = meta_of(RowFile(older))
        self._open: tuple[TurnBuilder, ActionReader] | None = None
        self._model = ""
        self._working = False  # Between the start and the end of one of Codex's own turns.
        self._prompted = False  # In this one.

    def turns(self) -> Iterator[ImportedTurn | None]:
        rewound = (yield from self._rewound()) if self.passes == 2 else set()
        for row in self._rows():
            if prompt := prompt_of(row):
                yield self._close(steered=self._working and self._prompted)
                if prompt.key not in rewound:
                    turn = TurnBuilder(self._engine, prompt, row.get("timestamp"))
                    self._open, self._prompted = (turn, ActionReader(turn)), True
            else:
                self._read(row)
                yield None
        yield self._close(steered=False)

    def _older(self, meta: Row, rollouts: list[Path]) -> Path | None:
        match meta:
            case {"history_base": {"thread_id": str(name), "end_ordinal_exclusive": int(end)}}:
                seen = {file.path for file in self.files}
                for path in rollouts:
                    if path.stem.endswith(name) and path not in seen:
                        self.files.insert(0, RowFile(path))
                        self._ends.insert(0, min(end, self._ends[0]))
                        return path
                self.missing.append(
                    Words.of(
                        "incomplete",
                        "This session goes on from {session}, whose file is gone. "
                        "The turns before that are missing.",
                        session=name,
                    )
                )
        return None

    def _rows(self) -> Iterator[Row]:
        for file, end in zip(self.files, self._ends, strict=True):
            for row in rows_of(file):
                if isinstance(ordinal := row.get("ordinal"), int) and ordinal >= end:
                    break
                yield row

    def _rewound(self) -> Generator[None, None, set[str]]:
        kept: list[str] = []
        rewound: set[str] = set()
        for row in self._rows():
            match row:
                case {"payload": {"type": "thread_rolled_back", "num_turns": int(turns)}}:
                    rewound.update(kept.pop() for _ in range(min(turns, len(kept))))
                case _ if prompt := prompt_of(row):
                    kept.append(prompt.key)
            yield None
        return rewound

    def _close(self, *, steered: bool) -> ImportedTurn | None:
        if not self._open:
            return None
        (turn, work), self._open = self._open, None
        work.flush()
        if steered:  # The reply goes on under the new prompt.
            turn.set_status("completed")
        return turn.build()

    def _read(self, row: Row) -> None:
        match row:
            case {"type": "turn_context", "payload": {"model": str(model)}}:
                self._model = model
            case {"payload": {"type": "task_started"}}:
                self._working, self._prompted = True, False
            case {"payload": {"type": "task_complete" | "turn_aborted"} as ending}:
                if self._open and self._prompted:
                    _end(self._open[0], ending)
                self._working = False
            case {"type": "compacted"} if self._open:
                self._open[0].reply.compacted()
            case {"type": "response_item" | "event_msg", "payload": dict(payload)} if self._open:
                turn, work = self._open
                work.read(payload)
                if is_reply(row) and self._model:
                    turn.reply.answered_by(self._model)
                self._read_text(turn, row, payload)

    def _read_text(self, turn: TurnBuilder, row: Row, payload: Row) -> None:
        match payload:
            case {"role": "assistant", "content": list(parts)} if is_reply(row):
                turn.reply.finish(str(payload.get("id") or "") or object(), text_of(parts))
                if not self._working:  # It was injected, or the rollout marks no turns.
                    turn.set_status("completed")
            case {"item": {"type": "AgentMessage", "id": str(key), "content": list(parts)}}:
                turn.reply.finish(key, text_of(parts))
            case {"role": "user", "content": [{"text": str(text)}]} if found := _SKILL.match(text):
                turn.expand(expansion.of_command(found[1]))
            case {"type": "reasoning", "summary": list(parts)}:
                turn.reply.finish(object(), text_of(parts, "\n\n"), reasoning=True)


def _end(turn: TurnBuilder, ending: Row) -> None:
    match ending:
        case {"error": {"message": str(detail)} as error}:
            kind = _KINDS.get(str(error.get("codex_error_info")), "other")
            turn.fail(kind, detail)
        case _:
            turn.set_status("completed" if ending["type"] == "task_complete" else "interrupted")


def _head(file: RowFile) -> SessionHead | None:
    if not (meta := meta_of(file)):
        return None
    folder, prompt = meta.get("cwd"), None
    for row in rows_of(file):
        if prompt := prompt_of(row):
            break
        match row:
            case {"payload": {"content": parts}} if found := _FOLDER.search(text_of(parts)):
                folder = folder or found[1]
    of_agent = isinstance(meta.get("source"), dict) and "subagent" in meta["source"]
    hidden = meta.get("originator") == CLIENT or of_agent
    name = meta.get("id") or file.path.stem
    return SessionHead(name, folder, prompt, hidden, bool(meta.get("history_base")))


def _titles(home: Path) -> dict[str, str]:
    titles = {}
    with suppress(OSError):
        for row in RowFile(home / "session_index.jsonl"):
            match row:
                case {"id": str(session_id), "thread_name": str(title)}:
                    titles[session_id] = title
    return titles


FORMAT = SessionFormat(
    pattern=f"sessions/**/{_ROLLOUT}",
    resume="codex resume",
    head=_head,
    has_header=True,
    is_message=lambda row: bool(prompt_of(_wrapped(row)) or is_reply(_wrapped(row))),
    reader=Reader,
    titles=_titles,
)
