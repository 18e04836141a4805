"""Where OpenCode differs from any other agent."""

import json

from msgspec.structs import replace

from claudex.engines.acp import wire
from claudex.engines.acp.dialect import Dialect, Seed, folder_of
from claudex.engines.opencode import config, seed
from claudex.protocol import hunks
from claudex.protocol.engine_info import Billing
from claudex.protocol.machine import Job, Setup, Spawn
from claudex.protocol.parts import Action

_HOSTED = "opencode/"


class OpenCode(Dialect):
    confined = seeds = restarts_silently = True

    def spawn(self, setup: Setup, job: Job) -> Spawn:
        env = config.environment(job) | {config.VARIABLE: json.dumps(config.settings(job))}
        return Spawn((setup.program, "acp"), folder_of(setup, job), env)

    def seed(self, setup: Setup, job: Job) -> Seed:
        return seed.make(job, folder_of(setup, job))

    def billing(self, setup: Setup, model: str | None) -> Billing:
        if not model:
            return super().billing(setup, model)
        return Billing.of("provider", "Your {name} account", name=model.partition("/")[0])

    def signed_out(self, job: Job, models: list[str]) -> str | None:
        """With no key it falls back on its maker's service, which the user may never have meant."""
        if job.model or not all(model.startswith(_HOSTED) for model in models):
            return None
        return "It offers only its own hosted models. To use one, name it as this engine's model"

    def action(self, name: str, call: wire.ToolCall) -> Action:
        action = super().action(name, call)
        match call.raw_output:
            case {"metadata": {"exit": int(code)}} if action.kind == "command":
                output = "" if action.output == "(no output)" else action.output
                status = "failed" if code else action.status
                return replace(action, status=status, exit_code=code, output=output)
        if name == "write" and action.kind == "edit" and not action.diff:
            return replace(action, diff=hunks.signed("+", hunks.lines_of(call.argument("content"))))
        if name == "glob":
            return replace(action, tool="glob")
        return replace(action, tool=name) if action.kind == "tool" else action

    def plan(self, name: str, call: wire.ToolCall) -> wire.Plan | None:
        if name != "todowrite":
            return None
        todos = call.raw_input.get("todos") if isinstance(call.raw_input, dict) else None
        return wire.shaped({"entries": todos}, wire.Plan) or wire.Plan(())

    def is_bad_request(self, error: wire.Error) -> bool:
        """It does not pass on the status."""
        return isinstance(error.data, dict) and error.data.get("errorName") == "APIError"
