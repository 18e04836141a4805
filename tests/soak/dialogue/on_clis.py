"""Plays a history on a real server, with the vendors' own CLIs and a scripted model."""

import time
from contextlib import suppress
from functools import partial
from itertools import takewhile

import httpx
import psutil

from tests.soak.dialogue import oracle
from tests.soak.dialogue.histories import REFUSING, SPARES, Request, Send
from tests.support import agents, tools
from tests.support.entries import Result
from tests.support.model import Step
from tests.support.world import CLAUDEX, Server, alive, eventually

_SESSIONS = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}
_SESSIONS |= {"gemini": ".gemini/tmp/*/chats/*.jsonl"}
_OTHER_MODEL = {"claude": "haiku", "codex": "gpt-5.5", **agents.OTHER_MODELS}
_SECONDS_IN_A_TURN = 1


class Player:
    """Its methods block. They are coroutines only to match the player on fakes."""

    def __init__(self, world, history, program=CLAUDEX):
        world.env["CLAUDEX_SPARE"] = "on" if SPARES in history else "off"
        self._world, self._model = world, world.model
        self._model.refuses_carried_calls = {name for name, s in REFUSING.items() if s in history}
        self._serve = partial(world.serve, "--live", program=program)
        self._server = self._serve()
        self._taken = 0
        self._said_nothing = False
        self.folder = str(world.root / "project")

    def scripts(self, step):
        return not step.other_model

    def take_calls(self):
        calls = self._model.received[self._taken :]
        self._taken += len(calls)
        answered = [number for number, call in enumerate(calls) if not call.refused]
        if self._said_nothing and answered:  # Claude Code asks again, with a nudge of its own.
            del calls[answered[0] + 1 :]
        return [Request(call.kind, call.entries, call.refused) for call in calls]

    async def browse(self, chat, turn_id):
        self._server.post(f"/api/chats/{chat}/head", turnId=turn_id)

    async def prepare(self, step):
        """Nothing tells when a handoff is done. The wait only makes that likely."""
        self._server.post(f"/api/chats/{step.chat}/prepare", **self._choice(step))
        time.sleep((1.5 if step.moment is None else step.moment**2) * _SECONDS_IN_A_TURN)

    async def send(self, step, **fields):
        fields = {"parentId": fields["parent_id"]} if fields else {}
        self._said_nothing = step.ending == "completed" and not step.pieces
        scripted, server = self._script(step), self._server
        with server.sending(step.prompt, chat=step.chat, **self._choice(step), **fields) as stream:
            stream.until("turn.started")
            if step.moment == "midway":
                _wait_for_last_piece(stream, step, scripted)
            elif step.blow:
                time.sleep(step.moment**2 * _SECONDS_IN_A_TURN)
            if step.blow == "stop":
                server.interrupt(step.chat)
            elif step.blow == "prepare":
                await self.prepare(step._replace(moment=0))
            elif step.blow:
                await self.strike(step.blow, step.provider, 0)
            if step.blow in ("loss", "prepare"):
                scripted.release.set()
            with suppress(httpx.TransportError):
                stream.finish()
        if step.late:
            eventually(lambda: not server.get(f"/api/chats/{step.chat}")["busy"], 60)

    async def outcome(self, chat, count):
        """The last turns, and the messages left in the queue, which is then emptied."""
        page = self._server.get(f"/api/chats/{chat}", limit=count)
        for entry in page["queue"]:
            self._server.http.delete(f"/api/chats/{chat}/queue/{entry['queueId']}")
        return page["turns"], [entry["message"] for entry in page["queue"]]

    def _choice(self, step):
        return {
            "provider": step.provider,
            "model": _OTHER_MODEL[step.provider] if step.other_model else None,
            "project": self.folder if step.in_project else None,
            "access": "full",
        }

    def _script(self, step):
        """Returns the last answer. Every try of the CLI's gets the same."""
        answers, text, steers = [], None, {}
        for kind, words in step.pieces:
            if kind == "steer":
                # Claude takes it after the command. Codex would cut that short, so it is sent to
                # Codex in place of the next answer, which is abandoned and asked for again.
                steers[len(answers) - (step.provider == "claude")] = words
            elif kind.endswith("text"):
                text = [words]
            else:
                answers.append(Step(text, tools=[self._call(step, words)]))
                text = None
        last = Step(text, hold=len(text or ()) if step.moment == "midway" else None)
        answers.append(Step(status=400) if step.ending == "failed" else last)
        if step.late:
            steers[len(answers) - 1] = step.late

        def answer(request):
            if (answered := step.answering(request.entries)) is not step:
                return Step([answered.pieces[0][1]])
            since_prompt = takewhile(_is_no_prompt, request.entries[::-1])
            chosen = answers[done := sum(isinstance(entry, Result) for entry in since_prompt)]
            if words := steers.pop(done, None):
                path, fields = f"/api/chats/{step.chat}/queue", self._choice(step)
                assert self._server.post(path, message=words, steer=True, **fields)["steering"]
                if step.provider == "codex":
                    return Step("never said", hold=0)
            request.refused = chosen.status == 400
            return chosen

        self._model.otherwise = answer
        return last

    def _call(self, step, words):
        direct = step.provider == "codex" and not self.scripts(step)
        if file := oracle.written(self.folder, words):
            scripted = tools.write(step.provider, *file).tools[0]
            return ("apply_patch", oracle.patch(*file)) if direct else scripted
        arguments = {"cmd": words, "yield_time_ms": 30000}
        return ("exec_command", arguments) if direct else tools.shell(step.provider, words)

    async def strike(self, blow, provider, pick):
        match blow:
            case "death":
                find = agents.processes if provider in agents.AGENTS else Server.engines
                _kill(find(self._server, provider), self._server.descendants())
            case "loss" if provider == "opencode":
                agents.forget_opencode_sessions(self._world, self._server)
            case "loss":
                for path in sorted(self._world.home.glob(_SESSIONS[provider]))[:: 1 + pick % 2]:
                    path.unlink()
            case "restart" | "crash" | "idle":
                engines = self._server.descendants()
                if blow == "crash":
                    self._server.kill()
                self._server.process.terminate()
                self._server.process.wait(30)
                eventually(lambda: not alive(engines))
                self._server = self._serve()


def _is_no_prompt(entry):
    return getattr(entry, "role", "") != "user" or oracle.is_steer(entry.text)


def _kill(engines, processes):
    """Returns once the server has ended their watchers. Before that a send may die with them."""
    watchers = []
    for process in processes:
        with suppress(psutil.Error):
            if process.cmdline()[-1:] in ([str(engine.pid)] for engine in engines):
                watchers.append(process)
    for engine in engines:
        with suppress(psutil.NoSuchProcess):
            engine.kill()
    eventually(lambda: not any(process.is_running() for process in [*engines, *watchers]))


def _wait_for_last_piece(stream, step, last):
    kind, words = step.pieces[-1] if step.pieces else ("", "")
    if kind != "half a command":
        assert last.reached.wait(120)
    if kind:
        shown = (event.get("text") or event.get("action", {}).get("title", "") for event in stream)
        assert words in map(str.strip, shown)
        time.sleep(1 if step.blow == "crash" else 0)


def playable(step):
    """The step as far as a scripted model can play it.

    One answer holds one text. Only an answer that says nothing can be made to fail, and only a
    project has a shell. A command stays half done only if something cuts it short. A steer
    is sent by the model's script, which must not race a blow, and Codex has no last step.
    The agents take no steer.
    """
    if not isinstance(step, Send):
        return step
    pieces, moment = [], step.moment
    for kind, words in step.pieces:
        if kind == "half a command":
            cut = step.in_project and moment == "midway" and step.blow not in ("loss", "prepare")
            mark = f"{step.prompt.split()[1]}.99"
            kind, words = (kind, f"sleep 15 # {mark}") if cut else ("half a text", f"text {mark}")
        if kind == "steer" and step.provider in agents.AGENTS:
            continue
        if kind == "steer" and (isinstance(moment, float) or (moment and step.ending == "failed")):
            continue
        if kind.endswith("text") and pieces and pieces[-1][0] == "text":
            pieces.pop()
        if kind.endswith("text") or step.in_project:
            pieces.append((kind, words))
    if step.ending == "failed":
        while pieces and pieces[-1][0] not in ("command", "steer"):
            pieces.pop()
        moment = 0.5 if moment == "midway" else moment
    late = step.late if step.provider == "claude" else None
    return step._replace(pieces=tuple(pieces), moment=moment, late=late)
