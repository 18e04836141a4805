"""Packing a handoff: within its budget, with a summary if need be, and with its attachments."""

import uuid
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from claudex.actors.services import Services
from claudex.protocol import budget
from claudex.protocol import commands as c
from claudex.protocol.budget import Fit, Summary
from claudex.protocol.failures import Refusal, failure
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Job, Place
from claudex.protocol.parts import Notice
from claudex.protocol.records import Provider
from claudex.protocol.turns import PLAIN, Usage
from claudex.store import handoffs, rows
from claudex.store.attachments import read_blobs

Notify = Callable[[Notice], Awaitable[None]]


async def plan_turn(
    services: Services, chat_id: str, parent_id: str | None, provider: Provider, place: Place | None
) -> tuple[Plan, str | None]:
    """The plan, and the turn whose anchor it starts from."""
    profile, can_fork = place.path if place else PLAIN, services.engines[provider].abilities.fork
    ask = services.history.ask
    return await ask(handoffs.plan_turn, chat_id, parent_id, provider, profile, can_fork)


async def packed(services: Services, job: Job, notify: Notify) -> Job:
    """The job as its engine can take it. Whatever that costs or loses, `notify` is told."""
    if job.plan.exchanges:
        fitted, limit = await _fit(services, job)
        if fitted.needs_summary:
            fitted = await _summarised_or_not(services, job, fitted, limit, notify)
        job = replace(job, plan=budget.condensed(job.plan, fitted, services.engines))
    return await with_blobs(services, job, notify)


async def packed_without_summary(services: Services, job: Job) -> Job | None:
    """The same, unless that would take a summary, which is a model call."""
    if job.plan.exchanges:
        fitted, _ = await _fit(services, job)
        if fitted.needs_summary:
            return None
        job = replace(job, plan=budget.condensed(job.plan, fitted, services.engines))
    return await with_blobs(services, job)


async def with_blobs(services: Services, job: Job, notify: Notify | None = None) -> Job:
    carried = [file for earlier in job.plan.exchanges for file in earlier.attachments]
    if not (files := (*carried, *job.attachments)):
        return job
    for file in files:
        if notify and job.provider in file.limits:
            await notify(
                Notice.of(
                    "attachment",
                    "{engine} takes no PDFs, so it was given only whatever text {name} has.",
                    engine=job.engine.name,
                    name=file.name,
                )
            )
    return replace(job, blobs=await services.history.ask(read_blobs, files, job.provider))


async def preview(services: Services, asked: c.PreviewHandoff) -> dict[str, object]:
    job = await _next_job(services, asked)
    fitted, limit = await _fit(services, job)
    older = (replace(exchange, fate="summarised") for exchange in job.plan.exchanges[: fitted.cut])
    plan = replace(job.plan, exchanges=(*older, *job.plan.exchanges[fitted.cut :]))
    summary_id = fitted.summary.summary_id if fitted.summary else None
    return {
        "handoff": replace(plan, summarised=fitted.cut, summary_id=summary_id).report(),
        "exchanges": plan.exchanges,
        "tokens": sum(map(budget.tokens, plan.exchanges)),
        "budget": limit,
        "needsSummary": fitted.needs_summary,
        "summary": fitted.summary,
    }


async def told(services: Services, asked: c.GetHandoff) -> dict[str, object]:
    history = services.history
    exchanges = await history.ask(handoffs.read_carried, asked.turn_id)
    turn = await history.ask(rows.get_turn, asked.chat_id, asked.turn_id)
    summaries = await history.browse(handoffs.read_summaries, asked.chat_id)
    used = (s for s in summaries if turn.handoff and s.summary_id == turn.handoff.summary_id)
    return {"handoff": turn.handoff, "exchanges": exchanges, "summary": next(used, None)}


async def summarise_now(services: Services, asked: c.Summarise) -> Summary:
    job = await _next_job(services, asked)
    fitted, limit = await _fit(services, job)
    if not fitted.cut:
        raise Refusal("conflict", "This chat can be carried whole, so it needs no summary.")
    if fitted.summary and not fitted.needs_summary:
        return fitted.summary
    return await _summarise(services, job, fitted, limit)


async def _next_job(services: Services, asked: c.PreviewHandoff | c.Summarise) -> Job:
    chat = await services.history.ask(rows.get_chat, asked.chat_id)
    plan, _ = await plan_turn(services, chat.chat_id, chat.head, asked.provider, Place.of(chat))
    model = asked.model or services.models.get(asked.provider)
    return Job(chat.chat_id, "", services.engines[asked.provider].identity, "", plan, model)


async def _fit(services: Services, job: Job) -> tuple[Fit, int]:
    limit = await services.history.ask(handoffs.read_budget, job.provider, job.model)
    summaries = await services.history.ask(handoffs.read_summaries, job.chat_id)
    return budget.fit(job.plan.exchanges, limit, summaries), limit


async def _summarised_or_not(
    services: Services, job: Job, fitted: Fit, limit: int, notify: Notify
) -> Fit:
    turn_count, name = fitted.cut, job.engine.name
    await notify(
        Notice.of(
            "summary",
            "This chat is too long to carry whole. "
            "{name} first summarises its older turns: {turns}.",
            name=name,
            turns=turn_count,
        )
    )
    try:
        return Fit(fitted.cut, await _summarise(services, job, fitted, limit), fitted.cut)
    except Refusal as refusal:
        await notify(
            Notice.of(
                "summary",
                "The summary failed ({cause}). Turns left out: {turns}.",
                cause=refusal.failure.detail or refusal.kind,
                turns=fitted.cut - fitted.covered,
            )
        )
        return fitted


async def _summarise(services: Services, job: Job, fitted: Fit, limit: int) -> Summary:
    """By the engine that will read it, since the other may be spent, in a session thrown away."""
    exchanges, usage = job.plan.exchanges[: fitted.cut], Usage()
    text = fitted.summary.text if fitted.summary else None
    for portion in budget.chunks(exchanges[fitted.covered :], limit):
        prompt = budget.summary_prompt(text, portion)
        aside = Job(job.chat_id, uuid.uuid4().hex, job.engine, prompt, Plan("fresh"), job.model)
        answer = await services.pool.run_alone(replace(aside, task="aside"))
        if answer.error or answer.blank:
            raise Refusal.from_failure(
                answer.error or failure(job.engine, "other", "It said nothing")
            )
        text, usage = answer.text, usage.then(answer.usage or Usage())
    first, last = exchanges[0].turn_id, exchanges[-1].turn_id
    summary = Summary(uuid.uuid4().hex, first, last, text or "", fitted.cut, job.provider, usage)
    await services.history.ask(handoffs.put_summary, job.chat_id, summary)
    return summary
