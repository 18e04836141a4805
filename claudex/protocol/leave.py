"""What an engine may do unasked beyond its turn's access: the user's rules, and looser access.

It works on approvals, so it holds for every engine alike.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import get_args

from msgspec.structs import replace

from claudex.protocol import shell
from claudex.protocol.parts import Approval, FileEdit
from claudex.protocol.records import Record
from claudex.protocol.turns import Access, Chat, Turn

_LEVELS: tuple[Access, ...] = get_args(Access)
_MAX_WORDS = 5
_MAX_OFFERS = 12
_PLAIN_WORD = re.compile(r"[\w./:@+=-]{1,100}")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]*")
# Each runs whatever follows it, so a prefix of nothing but these would allow every command.
_RUNS_ANYTHING = re.compile(
    r"(ba|da|k|z|fi|c|tc)?sh|(python|pypy|perl|ruby|php|lua)[\d.]*|node|deno|bun|pwsh|osascript"
    r"|sudo|doas|su|env|exec|eval|command|builtin|source|\.|time|timeout|nice|nohup|setsid|stdbuf"
    r"|xargs|watch|busybox|ssh|npx|bunx|uvx|uv|pipx|poetry|run|dlx|-.*|[\d.]+[smhd]?|\w+=.*"
)


class Rule(Record, frozen=True):
    """Allows the commands that begin as `prefix` says, such as `npm test *`."""

    rule_id: str
    prefix: str
    project: str
    chat_id: str | None = None  # None if it holds for every chat of the project.


def project_of(place: Chat | Turn) -> str:
    """A worktree has the rules of the folder that it came from."""
    return place.worktree.origin_project if place.worktree else place.project or ""


def is_looser(access: Access | None, than: Access | None) -> bool:
    return bool(access and than and _LEVELS.index(access) > _LEVELS.index(than))


def can_hold(access: Access | None, turn: Turn) -> bool:
    """Whether a running turn can be given this access. At `read` it has nothing to ask with."""
    return access == turn.access or (turn.may_write and is_looser(access, turn.access))


def granted(approval: Approval, turn: Turn, chat: Chat, rules: Sequence[Rule]) -> Approval | None:
    """The approval as allowed, if the user need not be asked."""
    # In plan mode, asking may be all that keeps an engine from writing. Nor does a reviewer
    # get what the author was allowed.
    if turn.planning or turn.origin == "review" or approval.kind in ("question", "plan"):
        return None
    allowed = replace(approval, status="allowed", prefixes=())
    if approval.rule in chat.allowed or _within_access(approval, turn, chat):
        return allowed
    matches = [_match(words, rules) for words in (_commands(approval) if rules else ())]
    if matches and all(matches):
        return replace(allowed, allowed_by=tuple(dict.fromkeys(matches)))
    return None


def offered(approval: Approval, turn: Turn, rules: Sequence[Rule]) -> Approval:
    """With the prefixes that the user could allow: for each command, the likeliest first."""
    commands = () if turn.planning else _commands(approval)
    found = (p for words in commands if not _match(words, rules) for p in _prefixes(words))
    return replace(approval, prefixes=tuple(dict.fromkeys(found))[:_MAX_OFFERS])


def _commands(approval: Approval) -> Sequence[shell.Words]:
    return (approval.kind == "command" and shell.plain_commands(approval.detail)) or ()


def _match(words: shell.Words, rules: Sequence[Rule]) -> str:
    for rule in rules:
        if words[: len(start := tuple(rule.prefix.split()[:-1]))] == start:
            return rule.prefix
    return ""


def _prefixes(command: shell.Words) -> Iterator[str]:
    words = list(takewhile(_PLAIN_WORD.fullmatch, command[:_MAX_WORDS]))
    open_ended = [bool(_RUNS_ANYTHING.fullmatch(posixpath.basename(word))) for word in words]
    if all(open_ended):
        return
    likeliest = shortest = open_ended.index(False) + 1
    while likeliest < len(words) and _SUBCOMMAND.fullmatch(words[likeliest]):
        likeliest += 1
        if not open_ended[likeliest - 1]:  # As in `npm run build`.
            break
    for length in (likeliest, *range(shortest, len(words) + 1)):
        yield " ".join([*words[:length], "*"])


def _within_access(approval: Approval, turn: Turn, chat: Chat) -> bool:
    """Whether the chat's access, loosened since the turn began, covers it."""
    if not (turn.may_write and is_looser(chat.access, turn.access)):
        return False
    return chat.access == "full" or edits_inside(approval, turn)


def edits_inside(approval: Approval, turn: Turn) -> bool:
    """Whether it is what `edit` allows."""
    return bool(approval.files) and all(_is_inside(f, turn.project or "") for f in approval.files)


def _is_inside(file: FileEdit, folder: str) -> bool:
    """Not what is hidden there, such as `.git`, which the engines guard at `edit` too."""
    paths = filter(None, [file.path, file.moved_to, file.link_to])
    names = (name for path in paths for name in posixpath.relpath(path, folder).split("/"))
    return posixpath.isabs(file.path) and not any(name.startswith(".") for name in names)
