"""Plays a recording of a real CLI to a machine.

The recorded client was not Claudex. So each of its requests is paired with the machine's request of
the same kind, whose id goes into the recorded response, and a fake answers whatever the machine
asks beyond the recording.
"""

import json
from collections import deque
from pathlib import Path
from typing import NamedTuple

from claudex.protocol.context import Exchange
from claudex.protocol.handoff import Plan
from claudex.protocol.steps import Said
from claudex.protocol.turns import PLAIN, Anchor
from tests.support.desk import FAKES, Desk
from tests.support.fake_claude import text_of
from tests.support.fake_codex import FAMILY

RECORDINGS = Path(__file__).parents[1] / "recordings"


class Cue(NamedTuple):
    """A turn that the recorded client began."""

    chat: str
    prompt: str
    injected: list
    resumes: str | None = None


def kind_of(frame):
    """What a client's frame asks for. None if it needs no pairing."""
    match frame:
        case {"id": _, "method": method, "params": params}:
            return method, params.get("threadId")
        case {"type": "control_request", "request": {"subtype": subtype}}:
            return subtype, None
        case {"type": "user"}:
            return "prompt" if frame.get("shouldQuery", True) else "injection", None
    return None


def id_of(frame):
    return frame.get("id", frame.get("request_id"))


def responds_to(frame):
    if frame.get("type") == "control_response":
        return frame["response"]["request_id"]
    return None if "method" in frame else frame.get("id")


def cues(rows):
    argv = rows[0].get("argv", [])
    resumes = argv[argv.index("--resume") + 1] if "--resume" in argv else None
    injected = []
    for frame in (row["data"] for row in rows if row["dir"] == "in"):
        match frame:
            case {"type": "assistant"} | {"shouldQuery": False}:
                injected.append(text_of(frame["message"]))
            case {"method": "thread/inject_items", "params": {"items": items}}:
                injected += map(text_of, items)
            case {"method": "thread/resume", "params": {"threadId": thread}}:
                yield Cue(thread, "Hello", [], thread)
            case {"type": "user"}:
                yield Cue("c", text_of(frame["message"]), injected, resumes)
                injected = []
            case {"method": "turn/start", "params": {"threadId": thread, "input": [part]}}:
                yield Cue(thread, part["text"], injected)
                injected = []


class Replay:
    """`edit` may change each recorded frame, and returns the frames to play in its place."""

    def __init__(self, name, reads=(1 << 18,), edit=lambda frame: [frame]):
        provider = name.partition("/")[0]
        rows = list(map(json.loads, (RECORDINGS / f"{name}.ndjson").read_bytes().splitlines()))
        self.turns = []
        self.asked = []  # The ids of the engine's own requests.
        self.unpaired = []  # Recorded requests that the machine did not make.
        self._cues = deque(cues(rows))
        self._to_come = [kind_of(row["data"]) for row in rows if row["dir"] == "in"]
        self._pending = []
        self._ids = {}
        self.desk = Desk(provider, reads, self._understudy(FAKES[provider]))
        for row in rows[1:]:
            match row:
                case {"dir": "in", "data": frame}:
                    self.desk.read()
                    self._pair(frame)
                case {"dir": "out", "data": frame}:
                    for edited in edit(frame):
                        self._play(edited)
                case {"dir": "exit", "data": status}:
                    self.desk.read()
                    self.desk.cli.exit(status)
        self.desk.read()

    @property
    def sent(self):
        return [frame for cli in self.desk.stage.clis for frame in cli.heard]

    @property
    def answered(self):
        return [key for frame in self.sent if (key := responds_to(frame)) is not None]

    def _understudy(self, fake):
        replay = self

        class Understudy(fake):
            def start(self):
                if fake is FAKES["codex"]:  # It prints the catalog. Claude would judge the resume.
                    super().start()
                self.messages = []

            def hear(self, frame):
                kind = kind_of(frame)
                if kind and kind in replay._to_come:
                    replay._pending.append(frame)
                elif kind == ("thread/start", None):  # The recording stays on its one thread.
                    self.respond(frame, {"thread": {"id": replay._chat}})
                elif not kind or kind[0] not in ("interrupt", "turn/interrupt"):
                    super().hear(frame)

        return Understudy

    def _pair(self, recorded):
        if not (kind := kind_of(recorded)):
            return
        if kind[0] in ("interrupt", "turn/interrupt"):
            self.desk.stop(self.turns[-1])
        elif not self._find(kind) and self._cues:
            self._begin(self._cues.popleft())
        self._to_come.remove(kind)
        if ours := self._find(kind):
            self._pending.remove(ours)
            self._ids[id_of(recorded)] = id_of(ours)
        else:
            self.unpaired.append(kind[0])

    def _find(self, kind):
        return next((frame for frame in self._pending if kind_of(frame) == kind), None)

    def _begin(self, cue):
        earlier = [turn.turn for turn in self.turns if turn.job.chat_id == cue.chat]
        anchor = earlier[-1].anchor if earlier else None
        if cue.resumes:
            place = {"session": cue.resumes, "mark": "gone", "family": FAMILY}
            anchor = Anchor(provider=self.desk.provider, profile=PLAIN, **place)
        pairs = zip(cue.injected[::2], cue.injected[1::2], strict=True)
        exchanges = tuple(Exchange(prompt).with_steps([Said(reply)]) for prompt, reply in pairs)
        plan = Plan(start="resume" if anchor else "fresh", anchor=anchor, exchanges=exchanges)
        self._chat = cue.chat
        self.turns.append(self.desk.send(cue.prompt, plan, cue.chat, model="fake"))

    def _play(self, frame):
        if (key := responds_to(frame)) is None:
            if id_of(frame) is not None:
                self.asked.append(id_of(frame))
        elif key not in self._ids:
            return
        elif "id" in frame:
            frame = frame | {"id": self._ids[key]}
        else:
            frame = frame | {"response": frame["response"] | {"request_id": self._ids[key]}}
        self.desk.cli.write(json.dumps(frame, ensure_ascii=False).encode() + b"\n")
