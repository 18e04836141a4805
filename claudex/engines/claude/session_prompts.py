"""What the user typed in a Claude Code session, apart from what the CLI says in their name."""

import re
from collections.abc import Mapping
from typing import Any

from claudex.engines.imported_turn import Prompt
from claudex.protocol.content import Binary
from claudex.protocol.steps import is_note

# Some releases put these in the same string as the user's words.
_BEFORE = re.compile(r"\s*<(system-reminder|local-command-caveat|ide_\w+)>.*?</\1>\s*", re.DOTALL)
_AFTER = ("\n<system-reminder>", "</system-reminder>")
_CLI_MESSAGE = re.compile(
    r"\s*(<(local-command-\w+|command-(?:name|message)|bash-(?:input|stdout|stderr)"
    r"|task-notification)>.*?</\2>|\[Request interrupted by user)",
    re.DOTALL,
)


def prompt_of(row: Mapping[str, Any]) -> Prompt | None:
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
            case {"text": str(text)} if text := without_context(text):
                if not (_CLI_MESSAGE.match(text) or is_note(text)):
                    texts.append(text)
            case {"source": {"media_type": str(media_type), "data": str(data), "type": "base64"}}:
                files.append(Binary(media_type, data))
    return Prompt(key, "\n".join(texts), files) if files or any(map(str.strip, texts)) else None


def without_context(text: str) -> str:
    """Without the CLI's reminders around it. A tag that is only talked about stays."""
    start, end = 0, len(text)
    while found := _BEFORE.match(text, start):
        start = found.end()
    opening, closing = _AFTER
    while (last := text.rfind(opening, start, end)) >= 0:
        _, closed, rest = text[last:end].partition(closing)
        if not closed or rest.strip():
            break
        end = last
    return text[start:] if end == len(text) else text[start:end].rstrip()


def command_after(command: Prompt | None, key: str, text: str) -> Prompt | None:
    """The command that awaits a model, once the CLI has said `text`. A local one awaits none."""
    if text.startswith("<local-command-std"):
        return None
    if text.startswith("<command-") and (name := tagged("command-name", text)):
        return Prompt(key, f"/{name.removeprefix('/')} {tagged('command-args', text)}".strip())
    return command


def tagged(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
