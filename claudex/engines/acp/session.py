"""One process and its one session, from the handshake until it can take a prompt.

INITIALIZING -> (LOADING | CREATING) -> CONFIGURING* -> READY
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

import msgspec

from claudex import __version__
from claudex.engines.acp import prompt, wire
from claudex.engines.acp.dialect import Dialect, Seed, folder_of
from claudex.protocol import machine as m
from claudex.protocol.context import Exchange
from claudex.protocol.engine_info import Billing, EngineInfo, Model
from claudex.protocol.failures import Kind
from claudex.protocol.records import Record
from claudex.protocol.turns import Anchor

_SPOKEN = ("user_message_chunk", "agent_message_chunk")

Step = m.Write | m.Finished | m.SessionLost


class Stage(Enum):
    INITIALIZING = auto()
    LOADING = auto()
    CREATING = auto()
    CONFIGURING = auto()
    READY = auto()


class Mark(Record, frozen=True):
    """What an anchor knows of its session. One that replays fewer `letters` has lost some turns."""

    letters: int = 0
    cost: float = 0
    planning: bool = False
    chosen: tuple[str, ...] = ()  # The options that were set, which a session may remember.

    @classmethod
    def of(cls, anchor: Anchor | None) -> "Mark":
        return msgspec.json.decode(anchor.mark, type=cls) if anchor else cls()


def letters(texts: Iterable[str]) -> int:
    """Agents trim and join what they store, so white space does not count."""
    return sum(len(word) for text in texts for word in text.split())


def choices(job: m.Job) -> dict[str, str]:
    """By the category of the option that takes each."""
    asked = {"model": job.model, "thought_level": job.effort}
    return {category: value for category, value in asked.items() if value}


class Session:
    def __init__(self, setup: m.Setup, dialect: Dialect, job: m.Job, seed: Seed | None) -> None:
        self.job = job  # The one that it was opened for.
        self.stage = Stage.INITIALIZING
        self.anchor = job.plan.anchor
        self.seeded: tuple[Exchange, ...] = job.plan.exchanges if seed else ()
        self.seed_failed = False
        self.id = seed.session_id if seed else self.anchor.session if self.anchor else ""
        self.mark = Mark(letters(prompt.carried_texts(job))) if seed else Mark.of(self.anchor)
        self.model: str | None = None
        self.awaited = 0  # The id of our one open request.
        self._setup = setup
        self._dialect = dialect
        self._agent = wire.Initialized()
        self._options: dict[str | None, wire.ConfigOption] = {}
        self._models: tuple[Model, ...] = ()
        self._to_set = choices(job)
        self._replayed = 0
        self._billing: Billing | None = None  # If its launcher knows.

    @property
    def takes_images(self) -> bool:
        return self._agent.agent_capabilities.prompt_capabilities.image

    def serves(self, job: m.Job) -> bool:
        """Nothing can be added to a session but a prompt."""
        needed = () if job.plan.transcript else job.plan.exchanges
        return (job.launch, job.plan.anchor, needed) == (self.job.launch, self.anchor, self.seeded)

    def move_to(self, anchor: Anchor) -> None:
        self.anchor, self.seeded, self.mark = anchor, (), Mark.of(anchor)

    def bill_to(self, billing: Billing | None) -> None:
        self._billing = billing

    def initialize(self) -> m.Write:
        client = {"name": "claudex", "version": __version__}
        return self._request(
            "initialize", protocolVersion=wire.VERSION, clientCapabilities={}, clientInfo=client
        )

    def call(self, method: str, **params: Any) -> m.Write:
        return self._request(method, sessionId=self.id, **params)

    def load(self) -> m.Write:
        return self.call("session/load", **self._place)

    def replay(self, update: dict[str, Any]) -> None:
        if update.get("sessionUpdate") in _SPOKEN and (chunk := wire.shaped(update, wire.Chunk)):
            self._replayed += letters([chunk.content.text])

    def advance(self, response: wire.Frame) -> Step | None:
        """What follows the response to our last request. None once it is ready."""
        opened = wire.shaped(response.result, wire.Opened) or wire.Opened()
        if self.stage is Stage.LOADING and (response.error or self._replayed < self.mark.letters):
            return self._not_loaded()
        if error := response.error:
            return self._failed(self._dialect.failure_kind(error), error.detail)
        if self.stage is Stage.INITIALIZING:
            return self._initialized(wire.shaped(response.result, wire.Initialized))
        if self.stage is Stage.CREATING:
            if not opened.session_id:
                return self._failed("other", "It opened no session")
            self.id = opened.session_id
        self._note_options(opened)
        return self._configure()

    def info(self) -> EngineInfo:
        billing = self._billing or self._dialect.billing(self._setup, self.model)
        return EngineInfo(
            self._setup.engine.provider,
            self._setup.program,
            version=self._agent.agent_info.version if self._agent.agent_info else None,
            billing=billing if self.id else None,
            default_model=self.model,
            models=tuple(self._model(model.id, model.name) for model in self._models),
        )

    @property
    def _place(self) -> dict[str, Any]:
        return {"cwd": folder_of(self._setup, self.job), "mcpServers": []}

    def _request(self, method: str, **params: Any) -> m.Write:
        self.awaited += 1
        return wire.request(self.awaited, method, params)

    def _initialized(self, agent: wire.Initialized | None) -> Step:
        if not agent or agent.protocol_version != wire.VERSION:
            return self._failed("other", "It does not speak version 1 of the Agent Client Protocol")
        self._agent = agent
        if not self.id:
            return self._create()
        self.stage = Stage.LOADING
        return self.load() if agent.agent_capabilities.load_session else self._not_loaded()

    def _create(self) -> m.Write:
        self.stage = Stage.CREATING
        return self._request("session/new", **self._place)

    def _not_loaded(self) -> Step:
        if self.anchor:
            return m.SessionLost()
        self.seed_failed, self.seeded, self.id, self.mark = True, (), "", Mark()
        return self._create()

    def _note_options(self, opened: wire.Opened) -> None:
        if opened.config_options:
            self._options = {option.category: option for option in opened.config_options[::-1]}
        if option := self._options.get("model"):
            self.model = str(option.current_value)
            self._models = tuple(Model(c.value, c.name or c.value) for c in option.choices)
        elif opened.models:
            listed, self.model = opened.models.available_models, opened.models.current_model_id
            self._models = tuple(Model(one.model_id, one.name or one.model_id) for one in listed)

    def _model(self, model_id: str, name: str) -> Model:
        """An agent tells the efforts of its current model only."""
        option = self._options.get("thought_level") if model_id == self.model else None
        return Model(model_id, name, tuple(c.value for c in option.choices) if option else ())

    def _configure(self) -> Step | None:
        self.stage, job = Stage.CONFIGURING, self.job
        if why := self._dialect.signed_out(job, [model.id for model in self._models]):
            return self._failed("auth", why)
        if (model := self._to_set.pop("model", None)) and model != self.model:
            return self._set_model(model)
        if effort := self._to_set.pop("thought_level", None):
            current = self._model(self.model or "", self.model or job.engine.name)
            if self.model is None and "thought_level" in self._options:
                return self._set("thought_level", effort)
            if problem := m.effort_problem(job, current):
                return self._failed("other", problem)
            return self._set("thought_level", effort)
        self.stage = Stage.READY
        return None

    def _set_model(self, model: str) -> Step:
        if model not in (listed.id for listed in self._models):
            return self._failed("model_not_found", model)
        self.model = model
        if "model" in self._options:
            return self._set("model", model)
        return self.call("session/set_model", modelId=model)

    def _set(self, category: str, value: str) -> m.Write:
        option = self._options[category]
        self._options[category] = msgspec.structs.replace(option, current_value=value)
        return self.call("session/set_config_option", configId=option.id, value=value)

    def _failed(self, kind: Kind, detail: str) -> m.Finished:
        return m.Finished.failed(self._setup.engine, kind, detail)
