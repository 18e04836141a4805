"""What a new build may choose on this machine, and the record that it starts as."""

import secrets
import time
from typing import get_args

from claudex.builds.commands import CreateBuild
from claudex.builds.decisions import plan
from claudex.builds.pictures import generation
from claudex.builds.pictures.records import Album
from claudex.builds.records import Build, SandboxKind, Template
from claudex.builds.services import BuildServices
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Words
from claudex.protocol.text import headline
from claudex.sandbox import kinds


async def new_build(services: BuildServices, command: CreateBuild) -> Build:
    core, host_info, now = services.core, services.host_info, time.time()
    provider = command.provider or core.engines.default
    # Without a choice it is a sandbox or nothing. Only the demo's own script may do without.
    kind: SandboxKind = command.sandbox or (
        "host" if core.simulated else await kinds.default(provider, host_info)
    )
    _require(await kinds.problem(kind, host_info))
    if command.template:
        _require((await _template_problems(services, kind))[command.template])
    generation.require(services.images, command.picture_source)
    build = Build(
        secrets.token_hex(6),
        headline(command.name or "", 200),
        command.template,
        provider,
        kind,
        now,
        now,
        command.model or core.model_of(provider),
        command.failover,
        core.simulated,
        album=Album(command.picture_source),
    )
    relayed = command.sandbox == "bubblewrap" and not core.simulated
    if relayed and await kinds.lacks_key(provider, host_info):
        return plan.go_native(build, now, core.engines.name_of(provider))
    return build


async def choices(services: BuildServices) -> dict[str, object]:
    """For each kind of sandbox and each template, why it cannot be used."""
    problems = {k: await kinds.problem(k, services.host_info) for k in get_args(SandboxKind)}
    return {"sandboxes": problems, "templates": await _template_problems(services, None)}


async def usable_templates(services: BuildServices, kind: SandboxKind) -> list[Template]:
    return [name for name, why in (await _template_problems(services, kind)).items() if not why]


async def _template_problems(
    services: BuildServices, kind: SandboxKind | None
) -> dict[Template, Words | None]:
    """Best first. E2B has a Node of its own."""
    if services.core.simulated:
        return {"react": Words.of("demo", "The demo builds only static pages."), "static": None}
    problem = None if kind == "e2b" else await kinds.node_problem(services.host_info)
    return {"react": problem, "static": None}


def _require(problem: Words | None) -> None:
    if problem:
        failure = Failure("bad_request", problem.message, problem.template, problem.params)
        raise Refusal.from_failure(failure)
