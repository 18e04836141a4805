"""Packing a handoff: within its budget, with a summary if need be, and with its attachments."""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio
from msgspec.structs import replace

from claudex.actors import sharing
from claudex.actors.services import Services
from claudex.protocol import budget, failover, history_tool, tokens
from claudex.protocol import commands as c
from claudex.protocol.budget import Fit, Summary
from claudex.protocol.context import Exchange, introduced
from claudex.protocol.failures import Refusal, failure
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Job
from claudex.protocol.parts import Notice
from claudex.protocol.records import Provider
from claudex.protocol.turns import PLAIN, Attachment, Usage
from claudex.protocol.workspace import Place, Workspace
from claudex.store import handoffs, ledger, rows
from claudex.store.attachments import read_blobs

Notify = Callable[[Notice], Awaitable[None]]


async def plan_turn(
    services: Services, chat_id: str, parent_id: str | None, provider: Provider, place: Place | None
) -> tuple[Plan, str | None]:
    """The plan, and the turn whose anchor it starts from."""
    profile, engine = place.path if place else PLAIN, services.engines[provider]
    asked = (chat_id, parent_id, provider, profile, engine.abilities.fork, engine.catches_up)
    return await services.history.ask(handoffs.plan_turn, *asked)


async def packed(services: Services, job: Job, notify: Notify) -> Job:
    """The job as its engine can take it. Whatever that costs or loses, `notify` is told."""
    if job.plan.exchanges:
        fitted = await _fit(services, job)
        if fitted.needs_summary:
            fitted = await _summarised_or_not(services, job, fitted, notify)
        job = replace(job, plan=budget.condensed(job.plan, fitted, services.engines))
    return await with_blobs(services, job, notify)


async def packed_without_summary(services: Services, job: Job) -> Job | None:
    """The same, unless that would take a summary, which is a model call."""
    if job.plan.exchanges:
        fitted = await _fit(services, job)
        if fitted.needs_summary:
            return None
        job = replace(job, plan=budget.condensed(job.plan, fitted, services.engines))
    return await with_blobs(services, job)


async def packed_for_terminal(services: Services, job: Job) -> Job:
    """With every turn's words, which the CLI compacts by itself if it must."""
    limit = await services.history.ask(handoffs.read_budget, job.provider, job.model)
    exchanges = await trio.to_thread.run_sync(budget.trimmed, _addressed(services, job), limit)
    plan = replace(job.plan, exchanges=tuple(exchanges))
    return await with_blobs(services, replace(job, plan=plan))


def text_form_notice(job: Job) -> Notice:
    return Notice.of(
        "text_form",
        "{name}'s service refused earlier work as tool calls, so it was given as labelled text.",
        name=job.engine.name,
    )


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
    """What the record will be. Until there is a summary, the turns that it replaces are shown."""
    job = await _next_job(services, asked)
    fitted = await _fit(services, job)
    if fitted.needs_summary:
        plan = budget.awaiting_summary(job.plan, fitted)
    else:
        plan = budget.condensed(job.plan, fitted, services.engines)
    return {
        "handoff": replace(job, plan=plan).handoff,
        "exchanges": plan.exchanges,
        "tokens": tokens.total(plan.exchanges),
        "budget": fitted.budget,
        "needsSummary": fitted.needs_summary,
        "summary": fitted.summary,
        "resends": await _resent(services, asked),
        "lacks": await sharing.preview(services, asked.chat_id, asked.provider),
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
    fitted = await _fit(services, job)
    if fitted.needs_summary:
        return await _summarise(services, job, fitted)
    if not fitted.summary:
        raise Refusal("conflict", "This chat can be carried whole, so it needs no summary.")
    return fitted.summary


async def _next_job(services: Services, asked: c.PreviewHandoff | c.Summarise) -> Job:
    chat = await services.history.ask(rows.get_chat, asked.chat_id)
    place, engine = Place.of(chat), services.engines[asked.provider].identity
    plan, _ = await plan_turn(services, chat.chat_id, chat.head, asked.provider, place)
    model = asked.model or services.model_of(asked.provider)
    workspace = Workspace(place.path, place.path, place.access) if place else None
    return Job(chat.chat_id, "", engine, "", plan, model, workspace=workspace)


async def _resent(services: Services, asked: c.PreviewHandoff) -> str | None:
    """The prompt that counts as left out, but that a failover to this engine would send again."""
    chat = await services.history.ask(rows.get_chat, asked.chat_id)
    if not chat.head:
        return None
    last = await services.history.ask(rows.get_turn, chat.chat_id, chat.head)
    with suppress(Refusal):
        failover.require_spent(last)
        if failover.resends(last) and asked.provider != last.provider:
            return last.message
    return None


def _addressed(services: Services, job: Job) -> list[Exchange]:
    """The plan's turns as this job's engine is to get them, before the budget."""
    folder = job.workspace.path if job.workspace else None

    def addressed(files: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
        return tuple(services.engines.with_limits(file).for_engine(job.provider) for file in files)

    has_tool = job.reads_history and services.engines[job.provider].takes_history_tool
    exchanges = [
        replace(
            introduced(earlier, services.engines, folder),
            attachments=addressed(earlier.attachments),
            history_tool=history_tool.NAME if has_tool else "",
        )
        for earlier in job.plan.exchanges
    ]
    return budget.within_request(exchanges, list(addressed(job.attachments)))


async def _fit(services: Services, job: Job) -> Fit:
    limit = await services.history.ask(handoffs.read_budget, job.provider, job.model)
    exchanges = _addressed(services, job)
    if tokens.total(exchanges) <= limit:
        return Fit(limit, tuple(exchanges))
    summaries = await services.history.ask(handoffs.read_summaries, job.chat_id)
    return await trio.to_thread.run_sync(budget.fit, exchanges, limit, summaries)


async def _summarised_or_not(services: Services, job: Job, fitted: Fit, notify: Notify) -> Fit:
    name = job.engine.name
    await notify(
        Notice.of(
            "summary",
            "This chat is too long to carry whole. "
            "{name} first summarises its older turns: {turns}.",
            name=name,
            turns=fitted.cut,
        )
        if fitted.covered < fitted.cut
        else Notice.of(
            "summary",
            "The last turn is too long to carry whole. {name} first summarises what does not fit.",
            name=name,
        )
    )
    try:
        return replace(fitted, summary=await _summarise(services, job, fitted), covered=fitted.cut)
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


async def _summarise(services: Services, job: Job, fitted: Fit) -> Summary:
    """By the engine that will read it, since the other may be spent, in a session thrown away."""
    text, usage = fitted.summary.text if fitted.summary else None, Usage()
    for portion in budget.chunks(fitted.unsummarised, fitted.budget):
        prompt = budget.summary_prompt(text, portion)
        aside = Job(job.chat_id, uuid.uuid4().hex, job.engine, prompt, Plan("fresh"), job.model)
        answer = await services.pool.run_alone(replace(aside, task="aside"))
        await services.history.ask(ledger.record_for_chat, "summary", job.chat_id, answer)
        if answer.error or answer.blank:
            raise Refusal.from_failure(
                answer.error or failure(job.engine, "other", "It said nothing")
            )
        text, usage = answer.text, usage.then(answer.usage or Usage())
    covered = fitted.older or fitted.kept[-1:]
    span = (covered[0].turn_id, covered[-1].turn_id, text or "", fitted.cut)
    summary = Summary(uuid.uuid4().hex, *span, job.provider, usage, omitted=fitted.digest)
    await services.history.ask(handoffs.put_summary, job.chat_id, summary)
    return summary
