"""Asks the Coordinator: a turn without tools, outside the sandbox, in a session thrown away."""

import uuid
from collections.abc import Sequence

from msgspec.structs import replace

from claudex.actors.services import Services
from claudex.builds.decisions import coordinator
from claudex.builds.decisions.coordinator import Heard
from claudex.builds.prompts import COORDINATOR, Prompts
from claudex.builds.records import Build, Template
from claudex.protocol.failures import failure
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Job
from claudex.protocol.records import Provider
from claudex.protocol.turns import Usage


async def coordinate(
    services: Services, prompts: Prompts, build: Build, templates: Sequence[Template]
) -> Heard:
    message_ids = tuple(line.message_id for line in build.unheard)
    if build.simulated:
        return Heard(message_ids, build.provider, coordinator.scripted(build))
    used, instructions = await prompts.get(COORDINATOR)
    prompt = coordinator.prompt(instructions, build, templates)
    heard = await _ask(services, build, templates, prompt, build.provider, build.model)
    if heard.error and heard.error.kind == "usage_limit" and build.failover:
        successor = services.engines.after(build.provider)
        heard = await _ask(services, build, templates, prompt, successor, None)
    return replace(heard, prompt=used)


async def _ask(
    services: Services,
    build: Build,
    templates: Sequence[Template],
    prompt: str,
    provider: Provider,
    model: str | None,
) -> Heard:
    """An invalid answer is asked for once more."""
    message_ids = tuple(line.message_id for line in build.unheard)
    usage: Usage | None = None
    fault = ""
    for _ in range(2):
        again = fault and f"\n\nYour last answer was not valid: {fault}. Answer again."
        job = Job(
            build.chat_id,
            uuid.uuid4().hex,
            services.engines[provider].identity,
            prompt + again,
            Plan("fresh"),
            model,
            task="aside",
            schema=coordinator.SCHEMA,
        )
        turn = await services.pool.run_alone(job)
        usage = usage.then(turn.usage) if usage and turn.usage else usage or turn.usage
        if turn.error:
            return Heard(message_ids, provider, error=turn.error, usage=usage)
        try:
            decision = coordinator.read(turn.last_text, build, templates)
        except ValueError as error:
            fault = str(error)
        else:
            return Heard(message_ids, provider, decision, usage=usage)
    problem = failure(job.engine, "other", f"Its plan was not valid, twice: {fault}")
    return Heard(message_ids, provider, error=problem, usage=usage)
