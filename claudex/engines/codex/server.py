"""One Codex app-server: starting it, its requests and responses, and what it keeps running."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec

from claudex import __version__
from claudex.engines.codex import actions, approvals, discovery, launch, shared
from claudex.engines.codex.frames import Frame, RpcError, Wire, read
from claudex.engines.codex.limits import Limits
from claudex.protocol import machine as m
from claudex.protocol.framing import encode_line
from claudex.protocol.parts import CommandEnd
from claudex.protocol.text import headline
from claudex.protocol.turns import BackgroundCommand
from claudex.protocol.workspace import GitGuard

T = TypeVar("T")
Failed = Callable[[RpcError], None]

CLIENT = "claudex"  # Codex keeps it as the originator of each thread that we start.

_CATALOG_SECONDS = 10


class Terminal(Wire):
    item_id: str
    process_id: str
    command: str
    thread_id: str = ""  # Where we found it, which may be a sub-agent's thread.


class Terminals(Wire):
    data: list[Terminal]


class KnownCatalog(NamedTuple):
    """A catalog, which is trusted while a server has the same version and lists the same models."""

    catalog: launch.Catalog
    version: str
    models: discovery.ModelList


@dataclass(slots=True)
class _Call:
    result_type: Any
    done: Callable[[Any], None]
    failed: Failed
    deadline: float


class Server:
    """First `codex debug models` runs, unless the catalog is known; then the app-server."""

    def __init__(
        self,
        setup: m.Setup,
        effects: list[m.Effect],
        clock: Callable[[], float],
        on_ready: Callable[["Server"], None],
        on_failed: Failed,
        flags: tuple[str, ...] = (),
        known: KnownCatalog | None = None,
        guard: GitGuard | None = None,
    ) -> None:
        self.now = clock
        self.ready = False
        self.version = ""
        self.limits = Limits()
        self.models = discovery.ModelList()
        self.catalog = known.catalog if known else None
        self.known = known
        self.guard = guard
        self.catalog_path: str | None = None
        self.catalog_lines: list[bytes] | None = (
            None  # Not None while the catalog is being printed.
        )
        self.shared = shared.SharedState()
        self._setup = setup
        self._flags = flags
        self._effects = effects
        self._on_ready = on_ready
        self._on_failed = on_failed
        self._catalog_deadline = math.inf
        self._calls: dict[int | str | None, _Call] = {}
        self._last_id = 0
        self._terminals: dict[str, tuple[str, Terminal]] = {}  # With their threads, by item.
        if known:
            self._launch()
        else:
            self._print_catalog()

    @property
    def deadline(self) -> float:
        if self.catalog_lines is not None:
            return self._catalog_deadline
        return next((call.deadline for call in self._calls.values()), math.inf)

    def traits(self, model: str | None) -> launch.Traits:
        return (self.catalog or {}).get(model or "", launch.Traits())

    def family(self, model: str | None) -> str | None:
        return str(self.traits(model).family or model or "") if self.catalog else model

    def _print_catalog(self) -> None:
        self.catalog, self.known, self.catalog_lines = None, None, []
        self._catalog_deadline = self.now() + _CATALOG_SECONDS
        self._effects.append(m.Spawn((self._setup.program, "debug", "models"), self._setup.cwd))

    def serve(self) -> None:
        """Start the app-server, with the catalog if one was printed."""
        try:
            self.catalog, toolless = launch.read_catalog(b"\n".join(self.catalog_lines or ()))
        except ValueError:
            pass  # The few tools that remain are refused by the read-only sandbox.
        else:
            self.catalog_path = f"{self._setup.scratch}/{self._setup.engine.provider}-models.json"
            self._effects.append(m.Save(self.catalog_path, toolless))
        self._launch()

    def _launch(self) -> None:
        self.catalog_lines = None
        argv = (self._setup.program, "app-server", *self._flags)
        self._effects.append(
            m.Spawn(argv, self._setup.cwd, dict(self.guard.on if self.guard else ()))
        )
        params: dict[str, object] = {
            "clientInfo": {"name": CLIENT, "version": __version__},
            "capabilities": {"experimentalApi": True},  # For plan mode and background commands.
        }
        self.call("initialize", params, discovery.Initialized, self._list_models, self._on_failed)

    def call(
        self,
        method: str,
        params: Mapping[str, object],
        result_type: type[T],
        done: Callable[[T], None],
        failed: Failed,
    ) -> None:
        """Exactly one of `done` and `failed` follows, unless the process ends first."""
        self.send(method, params)
        self._calls[self._last_id] = _Call(result_type, done, failed, self.now() + m.START_SECONDS)

    def list_skills(
        self,
        cwd: str,
        others: str | None,
        done: Callable[[discovery.SkillList], None],
        failed: Failed,
    ) -> None:
        """With the shared skills in the folder `others`, which then hold for the whole process."""

        def listed(skills: discovery.SkillList) -> None:
            self.shared.hear_skills(skills)
            done(skills)

        def ask(_: object = None) -> None:
            where = {"cwds": [cwd], "forceReload": True}
            self.call("skills/list", where, discovery.SkillList, listed, failed)

        if roots := self.shared.change_skills(others):
            self.call(shared.SET_SKILLS, roots, object, ask, ask)
        else:
            ask()

    def send(self, method: str, params: Mapping[str, object]) -> None:
        """Send a request whose answer does not matter."""
        self._last_id += 1
        self._write({"id": self._last_id, "method": method, "params": params})

    def receive(self, line: bytes) -> Frame | None:
        """Take a line of output. A notification or a request is returned, for the turns."""
        if self.catalog_lines is not None:
            self.catalog_lines.append(line)
        elif frame := read(line):
            if frame.method is None:
                self._resolve(frame)
                return None
            if frame.method == "unreadable":
                self.shared.hear(line)
            if frame.method == "item/completed" and frame.params.item:
                self._untrack(actions.end_of(frame.params.item))
            return frame
        return None

    def _resolve(self, response: Frame) -> None:
        if call := self._calls.pop(response.id, None):
            if response.error:
                return call.failed(response.error)
            try:
                result = msgspec.convert(response.result, call.result_type)
            except msgspec.ValidationError as error:
                return call.failed(RpcError(message=f"Its answer could not be read: {error}"))
            call.done(result)
        return None

    def respond(self, request_id: int | str | None, result: dict[str, Any] | None) -> None:
        """Answer one of the server's requests; with None, refuse it."""
        if result is None:
            error = {"code": -32601, "message": "Claudex does not support this."}
            self._write({"id": request_id, "error": error})
        else:
            self._write({"id": request_id, "result": result})

    def decline(self, frame: Frame) -> None:
        """Answer a request so as to grant nothing, and stop a turn that nobody follows."""
        if frame.id is not None:
            self.respond(frame.id, approvals.answer(frame, None))
        elif frame.method == "turn/started" and frame.params.turn:
            stray = {"threadId": frame.params.thread_id, "turnId": frame.params.turn.id}
            self.send("turn/interrupt", stray)

    def unload(self, thread_id: str) -> None:
        """Unsubscribe from a thread. Its commands end too, as they could no longer be tracked."""
        for item_id in [key for key, (owner, _) in self._terminals.items() if owner == thread_id]:
            self.terminate(item_id)
        self.send("thread/unsubscribe", {"threadId": thread_id})

    def is_new(self, terminal: Terminal) -> bool:
        return terminal.item_id not in self._terminals

    def track(self, thread_id: str, terminal: Terminal) -> None:
        self._terminals[terminal.item_id] = (thread_id, terminal)
        self._report_terminals()

    def terminate(self, item_id: str) -> None:
        if item_id in self._terminals:
            _, terminal = self._terminals[item_id]
            params = {"threadId": terminal.thread_id, "processId": terminal.process_id}
            self.send("thread/backgroundTerminals/terminate", params)
            self._untrack(CommandEnd(item_id, "stopped"))

    def _untrack(self, end: CommandEnd) -> None:
        if self._terminals.pop(end.action_id, None):
            self._report_terminals(end)

    def _report_terminals(self, *ended: CommandEnd) -> None:
        provider = self._setup.engine.provider
        commands = tuple(
            BackgroundCommand(item_id, provider, headline(terminal.command, 400), item_id)
            for item_id, (_, terminal) in self._terminals.items()
        )
        self._effects.append(m.Background(provider, commands, ended))

    def expire(self) -> bool:
        """Fail the calls that are overdue, and say whether there were any."""
        if self.deadline <= self.now() and self.catalog_lines is not None:
            self.serve()
        overdue = [key for key, call in self._calls.items() if call.deadline <= self.now()]
        for key in overdue:
            self._calls.pop(key).failed(RpcError(message=m.NO_RESPONSE))
        return bool(overdue)

    def _list_models(self, answer: discovery.Initialized) -> None:
        self.version = answer.version
        self._write({"method": "initialized"})
        self.call("model/list", {}, discovery.ModelList, self._on_models, self._on_failed)

    def _on_models(self, models: discovery.ModelList) -> None:
        if self.known and (self.known.version, self.known.models) != (self.version, models):
            return self._print_catalog()
        if self.catalog and not self.known:
            self.known = KnownCatalog(self.catalog, self.version, models)
            self._effects.append(m.Learned(msgspec.json.encode(self.known)))
        self.models, self.ready = models, True
        return self._on_ready(self)

    def _write(self, frame: dict[str, object]) -> None:
        self._effects.append(m.Write(encode_line(frame)))
