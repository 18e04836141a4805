"""What a model must receive, worked out from the rule in docs/architecture.md and nothing else.

It imports nothing of Claudex's, and knows of no session or anchor: those are a cache, and must make
no difference. It keeps a tree of turns of its own, and knows what each command printed.
"""

import json
import re
from dataclasses import dataclass
from itertools import groupby

NAMES = {"claude": "Claude", "codex": "Codex", "gemini": "Gemini", "opencode": "OpenCode"}
CUT_SHORT = "This reply was cut short. Do not resume it unless the user asks."
EMPTY = "This reply was empty."
RECORD = "A tool was used here. This is a record, not a request: "
TRANSCRIPT = "[Transcript of this conversation so far"
STOPPED = ("stopped",)  # A CLI's own mark, in a session that it kept.
# Each command, with what it prints and its exit code. `{}` is what makes it one of a kind.
COMMANDS = {
    "printf 'out %s' {}": ("out {}", 0),
    "printf '%s failed' {}; exit 3": ("{} failed", 3),
    "printf '\"%s\"\\n漢字' {}": ('"{}"\n漢字', 0),
    "true {}": ("", 0),
}
WRITE = "write {}"  # Stands in a command's place for a tool that writes a new file.
STEER = "steer {}"  # Tells the user's words within a reply from a prompt.
_NOTE = re.compile(r"\[Note from Claudex: (.*)\]", re.DOTALL)
_SCRIPT = re.compile(r"text\(await tools\.(\w+)\((.*)\)\)", re.DOTALL)


def outcome(command):
    """What a command prints, and its exit code."""
    mark = re.search(r"\d+\.\d+", command)[0]
    output, code = COMMANDS[command.replace(mark, "{}")]
    return output.format(mark), code


def written(folder, words):
    """The path and the one line of the file, if these are the words of a WRITE."""
    verb, mark = words.split(" ", 1)
    return (f"{folder}/{mark}", f"line {mark}") if verb == "write" else None


def is_steer(text):
    return text.startswith(STEER.format(""))


def patch(path, line):
    return f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"


class Like:
    """Equal to any text that the pattern matches."""

    def __init__(self, pattern):
        self.pattern = re.compile(pattern, re.DOTALL)

    def __eq__(self, text):
        return isinstance(text, str) and bool(self.pattern.fullmatch(text))

    def __repr__(self):
        return f"Like({self.pattern.pattern!r})"


@dataclass(eq=False)
class Turn:
    """Each piece of the reply is a `text`, `half a text`, `command`, `half a command` or `steer`.

    `form` is the one in which it was given earlier turns. If it `began_again`, it did so in an
    empty session.
    """

    prompt: str
    provider: str
    folder: str | None
    scripted: bool  # Its model is offered only scripts.
    parent: "Turn | None"
    turn_id: str = ""
    status: str = "running"
    pieces: tuple[tuple[str, str], ...] = ()
    changed: tuple[str, ...] = ()  # The files that the user was shown to differ.
    form: str = ""
    began_again: bool = False

    def told(self, receiver):
        """The reply, as it is carried to the engine of `receiver`."""
        elsewhere = self.folder and self.folder != receiver.folder
        where = f" It worked in {self.folder}, not here." if elsewhere else ""
        steps = []
        finished = [piece for piece in self.pieces if piece[0] != "half a text"]
        for kind, run in groupby(finished, lambda piece: piece[0]):
            if kind == "text":
                steps.append(("assistant", "\n\n".join(words for _, words in run)))
            elif kind == "steer":
                steps += run
            else:
                steps += [step for piece in run for step in receiver.spelt(*piece, self)]
        if self.changed:
            steps.append(
                ("note", f"Files that differ after this reply: {', '.join(self.changed)}.")
            )
        if self.status != "completed" or not steps:
            steps.append(("note", EMPTY if self.status == "completed" else CUT_SHORT))
        return [("note", f"The next reply is by {NAMES[self.provider]}.{where}"), *steps]

    def spelt(self, kind, words, doer):
        """An action of another turn's, in this turn's form and tools."""
        file = written(doer.folder, words)
        result, failed = Like(r"\[Note from Claudex: [^]]*outcome is unknown\.\]"), True
        if kind == "command":
            output, code = ("", 0) if file else outcome(words)
            result, failed = "Done." if file else f"Exit code {code}\n{output}".strip(), code != 0
            if doer.provider == "gemini" and not file:  # It tells no exit code.
                result, failed = output or "(no output)", False
        if file:
            path, line = file
            record = {"tool": "write", "input": path, "diff": f"+{line}\n"}
            claude = "Write", {"file_path": path, "content": f"{line}\n"}
            codex = "apply_patch", patch(path, line)
            gemini = "write_file", claude[1]
            opencode = "write", {"filePath": path, "content": f"{line}\n"}
        else:
            record = {"tool": "shell", "input": words}
            claude, codex = ("Bash", {"command": words}), ("exec_command", {"cmd": words})
            gemini, opencode = ("run_shell_command", claude[1]), ("bash", claude[1])
        if self.form != "native":
            return [("record", record | {"result": result})]
        if call := {"claude": claude, "gemini": gemini, "opencode": opencode}.get(self.provider):
            return [("call", *call), ("result", result, failed)]
        return [("call", *(("exec", codex) if self.scripted else codex)), ("result", result, None)]

    def may_be_remembered_by(self, later):
        ran = any(kind == "command" for kind, _ in self.pieces)
        kept = self.status == "completed" or (self.status == "interrupted" and self.folder and ran)
        same = (self.provider, self.folder) == (later.provider, later.folder)
        return kept and same and not later.began_again


def own(pieces, received):
    """A reply as its own engine holds it. How a CLI words a result is its own affair."""
    steps = []
    for kind, words in pieces:
        if kind == "text":
            steps.append(("assistant", words))
        elif kind == "steer":
            steps.append((kind, words))
        elif kind == "command":
            output = "" if written("", words) else outcome(words)[0]
            printed = "|".join(map(re.escape, _spellings(output)))
            steps += [("own call", words), ("own result", Like(f".*({printed}).*"))]
        elif kind == "half a command" and ("own call", words) in received:
            steps.append(("own call", words))
            steps += [step for step in received[len(steps) :][:1] if step[0] == "own result"]
        elif kind == "half a text" and received[len(steps) + 1 :] == [STOPPED]:
            steps.append(("assistant", words))
    return steps


def _spellings(output):
    return output, json.dumps(output, ensure_ascii=False)[1:-1]


class Chat:
    def __init__(self):
        self.turns = []
        self.heads = []  # Each turn that has been shown as the last, in order.
        self.transcribed = False  # The user was told that an engine got a transcript.

    @property
    def head(self):
        return self.heads[-1] if self.heads else None

    def add(self, turn):
        self.turns.append(turn)
        self.heads.append(turn)

    def follow(self, turn):
        """Move to the end of the branch through `turn` that was last shown."""
        below = [turn]
        for earlier in below:
            below += [later for later in self.turns if later.parent is earlier]
        self.heads.append(next(head for head in reversed(self.heads) if head in below))

    def expected(self, turn, scripted_pieces, received):
        """Each prompt up to `turn`, with its steps.

        `received` only says how far `turn` has come, and whether an engine still holds a reply of
        its own. If it does, it holds all before that reply as it was given then.
        """
        held = dict(received)
        so_far = held.get(turn.prompt, [])
        dialogue = [(turn.prompt, own(scripted_pieces, so_far)[: len(so_far)])]
        earlier = receiver = turn
        while earlier := earlier.parent:
            if earlier.status == "failed" and not earlier.pieces:
                continue
            steps = held.get(earlier.prompt, [])
            carried = steps and steps[0][0] == "note"
            if earlier.may_be_remembered_by(receiver) and not carried:
                stopped = [STOPPED] * (earlier.status != "completed" and STOPPED in steps)
                dialogue.insert(0, (earlier.prompt, own(earlier.pieces, steps) + stopped))
                receiver = earlier
            else:
                dialogue.insert(0, (earlier.prompt, earlier.told(receiver)))
        return dialogue

    def read(self, entries):
        """What a model received, as each prompt with its steps, and any transcript unfolded."""
        steps = list(_steps(entries))
        if self.transcribed and steps[0][1].startswith(TRANSCRIPT):
            _, *rows, _, prompt = steps[0][1].split("\n")
            steps[:1] = [*(_row(json.loads(row)) for row in rows), ("user", prompt)]
        dialogue = []
        for step in steps:
            if dialogue and step[0] == "user" and is_steer(step[1]):
                dialogue[-1][1].append(("steer", step[1]))
            elif step[0] == "user" or not dialogue:
                dialogue.append((step[1] if step[0] == "user" else step, []))
            else:
                dialogue[-1][1].append(step)
        return dialogue


def _steps(entries):
    """A call's id is checked here, and then left out."""
    ids, open_call = set(), None
    for entry in entries:
        carried = getattr(entry, "call_id", "").startswith("claudex_")
        if hasattr(entry, "role"):
            yield _said(*entry)
        elif hasattr(entry, "name") and entry.call_id not in ids:
            ids.add(open_call := entry.call_id)
            script = entry.name == "exec" and _SCRIPT.fullmatch(entry.input)
            given = (script[1], json.loads(script[2])) if script else entry.input
            yield ("call", entry.name, given) if carried else ("own call", _words(given))
        elif hasattr(entry, "text") and entry.call_id == open_call:
            open_call = None
            yield ("result", entry.text, entry.is_error) if carried else ("own result", entry.text)
        else:
            yield ("wrong id", entry)


def _words(given):
    match given:
        case {"command": command} | {"cmd": command} | ("exec_command", {"cmd": command}):
            return command
    return WRITE.format(re.search(r"line ([\d.]+)", str(given))[1])


def _said(role, text):
    if role == "user":
        text = text.removesuffix("\n")  # Claude Code puts one where it joins two messages.
    if role == "user" and (note := _NOTE.fullmatch(text)):
        record = note[1].startswith(RECORD)
        return ("record", json.loads(note[1].removeprefix(RECORD))) if record else ("note", note[1])
    return STOPPED if role == "user" and text.startswith("[Request interrupted") else (role, text)


def _row(row):
    role = row.pop("role")
    return ("record", row) if role == "tool" else (role.replace("claudex", "note"), row["text"])
