"""The Reconciler: what runs next, and what a run's end means. Pure functions of stored state.

Nothing reaches a running engine. What is asked for meanwhile waits, and is the next batch.
"""

from collections.abc import Collection, Sequence
from itertools import takewhile

from msgspec.structs import replace

from claudex.builds.decisions import advice, plan, verdicts, versions
from claudex.builds.records import Batch, Build, Checkpoint, Run
from claudex.protocol.records import EngineOrder, Failure, Message, Words
from claudex.protocol.turn_request import failover_words
from claudex.protocol.turns import Status, Usage

MAX_REPAIRS = 2
STOPPED = Failure.of("stopped", "Stopped. What was done so far is saved.")

_BROKEN = Failure.of(
    "broken",
    "This left the page with errors that could not be repaired. "
    "You can go back to the last version that worked, or ask in another way.",
)
_UNCHANGED = Words.of("unchanged", "Nothing on the page changed.")
_SILENT = {
    True: Words.of("stopped", "This run was stopped."),
    False: Words.of("silent", "This run ended without a reply."),
}


class RunEnded(Message, frozen=True):
    """How a run ended. `errors` are those that are new since the batch began, or that it owes."""

    status: Status
    error: Failure | None = None
    text: str = ""
    usage: Usage | None = None
    changed: bool = False
    errors: tuple[str, ...] = ()


def start_run(build: Build, held: Collection[str] = ()) -> Build | None:
    """The build with its next run begun; None if it should wait. `held` items are being edited."""
    if build.running or build.working or not build.template:
        return None
    if not (batch := None if build.batch and build.pause else build.batch or _next(build, held)):
        return None
    run = Run(f"r{len(build.runs) + 1}", build.provider, batch.item_ids, batch.repairs)
    # The errors of a run that was cut short are new only to the steps that it had.
    goes_on = build.runs and set(build.runs[-1].item_ids) & set(batch.item_ids)
    base = build.base if goes_on else None
    build = replace(build, batch=batch, runs=(*build.runs, run), pause=None, base=base)
    return plan.set_status(build, batch.item_ids, "running")


def _next(build: Build, held: Collection[str]) -> Batch | None:
    """A step that needs no engine is a batch by itself."""
    pending = build.pending_items
    if urgent := next((i for i in pending if i.at_once and i.item_id not in held), None):
        return Batch((urgent.item_id,), then_pause=build.pause)
    if build.pause or not (free := list(takewhile(lambda i: i.item_id not in held, pending))):
        return None
    return Batch(tuple(i.item_id for i in [*takewhile(lambda i: not i.direct, free)] or free[:1]))


def begin_work(build: Build, base: str) -> Build:
    """From here new commits are the run's. Those of a repair belong to the steps at fault."""
    running = build.running_items
    at_fault = [item for item in running if item.errors] if build.runs[-1].repair else []
    return replace(build, base=base, working=tuple(i.item_id for i in at_fault or running))


def with_last_run(build: Build, **fields: object) -> Build:
    return replace(build, runs=(*build.runs[:-1], replace(build.runs[-1], **fields)))


def end_run(build: Build, outcome: RunEnded, now: float, engines: EngineOrder) -> Build:
    batch, run = build.batch, build.runs[-1]
    assert batch
    build = with_last_run(build, status=outcome.status)
    if outcome.text or outcome.usage:
        source = {"provider": run.provider, "usage": outcome.usage, "prompt": run.prompt}
        words = None if outcome.text else _SILENT[outcome.status == "interrupted"]
        text = words.message if words else outcome.text
        build = plan.add_message(build, now, "builder", text, words=words, **source)
    if build.pause or outcome.status == "interrupted":
        return pause(build, build.pause or STOPPED)
    if outcome.error:
        may_move = build.failover and not batch.failed_over
        other = next(iter(engines.successors(run.provider)), None)
        if outcome.error.kind == "usage_limit" and may_move and other:
            words = failover_words(Words, engines, run.provider, other)
            build = plan.add_notice(build, now, words)
            model = build.model if build.provider != run.provider else None
            batch = replace(batch, failed_over=True)
            return replace(build, provider=other, model=model, batch=batch)
        return pause(build, advice.for_build(outcome.error, engines.name_of(run.provider)))
    build = _charge(build, batch, outcome.errors)
    if outcome.errors and batch.repairs < MAX_REPAIRS and set(outcome.errors) != set(batch.errors):
        return replace(
            build, batch=replace(batch, repairs=batch.repairs + 1, errors=outcome.errors)
        )
    return _end_batch(build, batch, outcome)


def _charge(build: Build, batch: Batch, errors: Sequence[str]) -> Build:
    """Each error goes to the steps that owe it or brought it in, or else to all of them."""
    owners = {
        error: {item.item_id for item in build.running_items if error in item.errors}
        or set(verdicts.blamed(build, error)) & set(batch.item_ids)
        or set(batch.item_ids)
        for error in errors
    }
    items = (
        replace(item, errors=tuple(error for error in errors if item.item_id in owners[error]))
        if item.status == "running"
        else item
        for item in build.items
    )
    return replace(build, items=tuple(items))


def _end_batch(build: Build, batch: Batch, outcome: RunEnded) -> Build:
    failed = [item.item_id for item in build.running_items if item.errors]
    done = [item_id for item_id in batch.item_ids if item_id not in failed]
    build = versions.finish(replace(build, batch=None, base=None), done, changed=outcome.changed)
    build = versions.settle(plan.set_status(build, done, "done"))
    idle = [item.item_id for item in build.items if item.item_id in done and not item.on_page]
    build = plan.set_status(build, idle, "done", _UNCHANGED)
    if failed:
        note = Words(_BROKEN.kind, _BROKEN.message, _BROKEN.template)
        build = plan.set_status(build, failed, "failed", note)
        return replace(build, pause=replace(_BROKEN, detail="\n".join(outcome.errors)))
    why = batch.then_pause if build.pending_items else None
    return replace(build, pause=STOPPED if why and why.kind == _BROKEN.kind else why)


def pause(build: Build, why: Failure) -> Build:
    """Put back the running items that are not complete, for Continue alone to take up."""
    items = (
        replace(item, status="pending", at_once=False)
        if item.status in ("running", "pending")
        else item
        for item in build.items
    )
    return versions.settle(replace(build, items=tuple(items), pause=why, batch=None))


def after_restart(build: Build) -> Build:
    """After a restart, work that was under way waits for the user."""
    if not build.batch and (build.pause or not build.pending_items):
        return build
    why = Failure.of("restarted", "Claudex was restarted. What was done so far is saved.")
    if build.running:  # Where that run's engine got to is not known.
        build = replace(with_last_run(build, status="interrupted"), seen=None)
    return pause(build, build.pause or why)


def with_checkpoints(build: Build, found: Sequence[Checkpoint], head: str, now: float) -> Build:
    for point in (point for point in found if not build.checkpoint(point.commit)):
        point = verdicts.inherit(build, versions.attribute(build, point))
        build = replace(build, checkpoints=(*build.checkpoints, point), head=point.commit)
        if point.restores and not build.working:
            build = _after_restore(build, point, now)
    return versions.settle(replace(build, head=head))


def _after_restore(build: Build, point: Checkpoint, now: float) -> Build:
    """A pause for errors ends."""
    subject = point.subject.removeprefix(versions.RESTORED)
    words = Words.of("restored", "The page went back to the version “{subject}”.", subject=subject)
    why = build.pause
    if why and why.kind == _BROKEN.kind:
        why = STOPPED if build.pending_items else None
    return plan.add_notice(replace(build, base=None, pause=why), now, words)
