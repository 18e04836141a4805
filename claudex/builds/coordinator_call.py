"""Asks the Coordinator: a turn without tools, outside the sandbox, in a session thrown away."""

import uuid

from claudex.builds import creation
from claudex.builds.decisions import advice, coordinator
from claudex.builds.decisions.coordinator import SCHEMA, CoordinatorResult
from claudex.builds.prompts import COORDINATOR
from claudex.builds.records import Build
from claudex.builds.resources import BuildResources
from claudex.protocol.failures import explained
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Job
from claudex.protocol.records import Failure, Provider
from claudex.protocol.turns import Usage
from claudex.store import ledger

_NOT_UNDERSTOOD = Failure.of(
    "other", "That request was not understood. It has been kept: press Continue to try it again."
)


async def ask(
    resources: BuildResources, build: Build, message_ids: tuple[str, ...]
) -> CoordinatorResult:
    if build.simulated:
        return CoordinatorResult(message_ids, build.provider, coordinator.scripted(build))
    services, chosen = resources.services, build.template
    templates = [chosen] if chosen else await creation.usable_templates(services, build.sandbox)
    used, instructions = await resources.prompts.get(COORDINATOR)
    prompt = coordinator.prompt(instructions, build, templates)

    async def ask_engine(provider: Provider, model: str | None) -> CoordinatorResult:
        """An invalid answer is asked for once more."""
        engine, text = services.core.engines[provider].identity, prompt
        usage: Usage | None = None
        for _ in range(2):
            ids = build.chat_id, uuid.uuid4().hex
            job = Job(*ids, engine, text, Plan("fresh"), model, task="aside", schema=SCHEMA)
            turn = await services.core.pool.run_alone(job)
            await services.core.history.submit(ledger.record_aside, "build", turn, None)
            usage = usage.then(turn.usage) if usage and turn.usage else usage or turn.usage
            if error := turn.error and advice.for_build(turn.error, engine.name):
                break
            try:
                decision = coordinator.parse(turn.last_text, build, templates)
                return CoordinatorResult(message_ids, provider, decision, None, usage, used)
            except ValueError as fault:
                text = f"{prompt}\n\nYour last answer was not valid: {fault}. Answer again."
                error = explained(_NOT_UNDERSTOOD, f"Its plan was not valid, twice: {fault}", None)
        return CoordinatorResult(message_ids, provider, None, error, usage, used)

    result = await ask_engine(build.provider, build.model)
    others = services.core.engines.successors(build.provider) if build.failover else []
    if result.error and result.error.kind == "usage_limit" and others:
        return await ask_engine(others[0], None)
    return result
