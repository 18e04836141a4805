"""Gets a Codex thread ready for a job.

config/read -> [hooks/list] -> skills/list -> thread/start | resume | fork -> thread/inject_items
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

from claudex.engines.codex import carried, discovery, history_calls, launch, mcp_requests
from claudex.engines.codex import frames as f
from claudex.engines.codex.carried import message_item
from claudex.engines.codex.server import Server
from claudex.protocol import expansion
from claudex.protocol import machine as m
from claudex.protocol.content import Binary
from claudex.protocol.context import Exchange
from claudex.protocol.turns import Anchor, Held

T = TypeVar("T")


class Id(f.Wire):
    id: str


class _Opened(f.Wire):
    thread: Id


class _File(f.Wire):
    data_base64: bytes = b""


class LoadedThread(NamedTuple):
    """A thread that the server holds in memory, and what it was opened with."""

    thread_id: str
    params: dict[str, object]
    anchor: Anchor | None
    # What `prepare` gave it beyond the anchor, and for which model.
    injected: tuple[Exchange, ...] = ()
    briefing: str | None = None
    model: str | None = None


class ThreadSetup:
    """Ends with one call: `ready`, with the parameters of `turn/start`, or `failed`."""

    def __init__(
        self,
        job: m.Job,
        setup: m.Setup,
        server: Server,
        loaded: LoadedThread | None,
        ready: Callable[[dict[str, object]], None],
        failed: Callable[[m.Finished | m.SessionLost], None],
    ) -> None:
        self._cancelled = False
        self.id = loaded.thread_id if loaded else None
        self.model: str | None = None
        self.expansion = ""  # The skill that the job runs.
        self._job = job
        self._setup = setup
        self._server = server
        self._loaded = loaded
        self._ready = ready
        self._failed = failed
        self._config = discovery.Config()
        self._skills = discovery.SkillList()
        self._hooks = discovery.HookList()
        self._params: dict[str, object] = {}
        self._family: str | None = None
        texts = (job.shared.instructions, job.workspace.instructions if job.workspace else "")
        self._instructions = text = "\n\n".join(filter(None, texts))
        self._briefing = text and hashlib.sha256(text.encode()).hexdigest()

    def begin(self) -> None:
        workspace = self._job.workspace
        where = {"cwd": workspace.path} if workspace and workspace.trusted else {}
        self._call("config/read", where, discovery.ConfigRead, self._on_config)

    @property
    def asks_only_questions(self) -> bool:
        return self._params.get("approvalPolicy") == mcp_requests.ONLY_QUESTIONS

    def cancel(self) -> None:
        self._cancelled = True

    def anchor_at(self, native_turn_id: str, *, compacted: bool = False) -> Anchor:
        """A compaction drops the project's instructions, so the next turn sends them again."""
        place = (self._job.profile, self.id or "", native_turn_id)
        briefing, found = "" if compacted else self._briefing, self._job.reads_instructions
        return Anchor(self._job.provider, *place, self._family, briefing, (), found, self._holds)

    @property
    def _holds(self) -> frozenset[Held]:
        job = self._job
        held = set(job.plan.anchor.holds) if job.plan.anchor else set()
        if job.reads_history and not job.plan.anchor:
            held.add("history_tool")
        if job.shared.instructions:
            held.add("shared_instructions")
        return frozenset(held)

    def _can_continue(self, anchor: Anchor) -> bool:
        """A thread from a terminal or an older release has no history tool, and cannot get one."""
        job = self._job
        if job.reads_history and job.plan.abridged and "history_tool" not in anchor.holds:
            return False
        withdrawn = "shared_instructions" in anchor.holds and not job.shared.instructions
        return anchor.family == self._family and not (withdrawn or job.repeats_instructions)

    def reusable_after(self, finished: m.Finished) -> LoadedThread | None:
        """The thread as the job has left it, if another job could go on from there."""
        plan, thread_id = self._job.plan, self.id or ""
        if self._job.task == "prepare" and finished.status == "completed":
            given = (plan.exchanges, self._briefing, self.model)
            return LoadedThread(thread_id, self._params, plan.anchor, *given)
        return LoadedThread(thread_id, self._params, finished.anchor) if finished.anchor else None

    def _on_config(self, read: discovery.ConfigRead) -> None:
        self._config = read.config
        workspace = self._job.workspace
        if workspace and (workspace.unattended or self._may_name_skill):
            self._call("hooks/list", {"cwds": [workspace.path]}, discovery.HookList, self._on_hooks)
        else:
            self._on_hooks(self._hooks)

    @property
    def _may_name_skill(self) -> bool:
        """Codex loads a skill for `$name` in a turn's input, but not in an injected message."""
        return bool(self._job.attachments) or "$" in self._job.prompt

    def loads_skill(self, text: str) -> bool:
        """Whether it may, for this input. A plain chat's skills are not known."""
        if not self._job.workspace:
            return "$" in text
        return any(f"${skill.name}" in text for skill in self._skills.offered(self._job.workspace))

    def _on_hooks(self, hooks: discovery.HookList) -> None:
        self._hooks = hooks
        if (workspace := self._job.workspace) and not workspace.unattended:
            listed = self._unless_cancelled(self._on_skills)
            self._server.list_skills(workspace.path, self._job.shared.skills, listed, self._refused)
        else:
            self._open()

    def _on_skills(self, skills: discovery.SkillList) -> None:
        self._skills = skills
        if skill := skills.named(self._job.command, self._job.workspace):
            self._call("fs/readFile", {"path": skill.path}, _File, partial(self._on_skill, skill))
        else:
            self._open()

    def _on_skill(self, skill: discovery.ListedSkill, file: _File) -> None:
        body = file.data_base64.decode("utf-8-sig", errors="replace")
        self.expansion = expansion.joined(expansion.of_command(f"From {skill.path}\n\n{body}"))
        self._open()

    def _open(self) -> None:
        job, server, anchor, skills = self._job, self._server, self._job.plan.anchor, self._skills
        self.model = job.model or server.models.default(self._config)
        self._family = server.family(self.model)
        listed = server.models.find(self.model)
        problem = m.effort_problem(job, listed.model if listed else None)
        if problem := problem or m.command_problem(job, skills.offered(job.workspace)):
            return self._failed(m.Finished.failed(self._job.engine, "other", problem))
        if anchor and not self._can_continue(anchor):
            return self._failed(m.SessionLost())
        self._params = launch.thread_params(
            self._setup, job, self._config, skills, self._hooks, server.catalog_path
        )
        if job.task == "compact":  # It takes no model of its own, so the thread must be given it.
            self._params["model"] = self.model
        if (loaded := self._loaded) and self._can_use(loaded):
            return self._inject(_Opened(Id(loaded.thread_id)), loaded)
        if self.id:  # A resume of a loaded thread would ignore what we send.
            server.unload(self.id)
            self.id = None
        params = self._params | {"model": self.model}
        if not anchor:
            params |= {"dynamicTools": [history_calls.SPEC]} if job.reads_history else {}
            return self._call("thread/start", params, _Opened, self._inject)
        params |= {"threadId": anchor.session, "excludeTurns": True}
        if job.plan.start == "fork":
            params["lastTurnId"] = anchor.mark
        return self._call(f"thread/{job.plan.start}", params, _Opened, self._inject)

    def _can_use(self, loaded: LoadedThread) -> bool:
        plan = self._job.plan
        if loaded.params != self._params or not plan.extends(loaded.anchor, loaded.injected):
            return False
        if loaded.briefing is None:
            return plan.start == "resume"
        return (loaded.briefing, loaded.model) == (self._briefing, self.model)

    def _inject(self, opened: _Opened, loaded: LoadedThread | None = None) -> None:
        job, self.id = self._job, opened.thread.id
        items = []
        # A message rather than `developerInstructions`, which a resume would ignore.
        briefed = (loaded and loaded.briefing) or (job.plan.anchor and job.plan.anchor.briefing)
        if self._briefing and self._briefing != briefed:
            items.append(message_item("developer", [self._instructions]))
        lacking = job.plan.exchanges[len(loaded.injected) if loaded else 0 :]
        items += carried.items(job, lacking, scripted=self._server.traits(self.model).scripted)
        inputs: list[dict[str, str]] = []
        # An injected prompt would get past the user's hook, which matters more than a stray skill.
        if job.task == "hand_back" or (self._may_name_skill and not self._hooks.checks_prompts):
            items += [message_item("user", job.content())] if job.task != "compact" else []
        else:
            inputs += map(_input, job.content())
        if skill := self._skills.named(job.command, job.workspace):
            inputs.append({"type": "skill", "name": skill.name, "path": skill.path})
        start = self._turn_params() | {"input": inputs}
        if items:
            params = {"threadId": self.id, "items": items}
            self._call("thread/inject_items", params, object, lambda _: self._ready(start))
        else:
            self._ready(start)

    def _turn_params(self) -> dict[str, object]:
        """These last beyond their turn, so the defaults are spelt out too."""
        listed = self._server.models.find(self.model)
        effort = self._job.effort or self._config.model_reasoning_effort
        effort = effort or (listed.default_reasoning_effort if listed else None)
        params: dict[str, object] = {"model": self.model, "effort": effort, "summary": "auto"}
        if self._job.schema:
            params["outputSchema"] = self._job.schema
        if self._job.can_ask and (workspace := self._job.workspace):
            settings = {"model": self.model, "reasoning_effort": effort}
            mode = "plan" if workspace.plan else "default"
            params["collaborationMode"] = {"mode": mode, "settings": settings}
        return {"threadId": self.id, **params}

    def _call(
        self, method: str, params: Mapping[str, object], kind: type[T], then: Callable[[T], None]
    ) -> None:
        self._server.call(method, params, kind, self._unless_cancelled(then), self._refused)

    def _unless_cancelled(self, then: Callable[[T], None]) -> Callable[[T], None]:
        def done(result: T) -> None:
            if not self._cancelled:
                then(result)
            elif isinstance(result, _Opened):  # Stop came first, and the next turn will fork.
                self._server.unload(result.thread.id)

        return done

    def _refused(self, error: f.RpcError) -> None:
        problem = m.Finished.failed(self._job.engine, error.kind, error.message)
        self._failed(m.SessionLost() if self._job.plan.anchor else problem)


def _input(piece: str | Binary) -> dict[str, str]:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    return {"type": "image", "url": f"data:{piece.media_type};base64,{piece.base64}"}
