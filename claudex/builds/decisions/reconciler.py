"""The Reconciler: what runs next, and what a run's end means. Pure functions of stored state.

Nothing reaches a running engine. What is asked for meanwhile waits, and is the next batch.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from claudex.builds.decisions import plan
from claudex.builds.records import Batch, Build, Checkpoint, Run
from claudex.protocol.records import EngineOrder, Failure, Message, Words
from claudex.protocol.turn_request import failover_words
from claudex.protocol.turns import Status, Usage

MAX_REPAIRS = 2
STOPPED = Failure.of("stopped", "Stopped. What was done so far is saved.")


class RunEnded(Message, frozen=True):
    """How a run ended. `errors` are those that the commit before the batch did not have."""

    status: Status
    error: Failure | None = None
    text: str = ""
    usage: Usage | None = None
    changed: bool = False
    errors: tuple[str, ...] = ()


def start_run(build: Build) -> Build | None:
    """The build with its next run begun; None if it should wait."""
    if build.pause or build.running or not build.template:
        return None
    batch = build.batch or Batch(tuple(item.item_id for item in build.pending_items))
    if not batch.item_ids:
        return None
    run = Run(f"r{len(build.runs) + 1}", build.provider, batch.item_ids, batch.repairs)
    build = replace(build, batch=batch, runs=(*build.runs, run))
    return plan.set_status(build, batch.item_ids, "running")


def with_last_run(build: Build, **fields: object) -> Build:
    return replace(build, runs=(*build.runs[:-1], replace(build.runs[-1], **fields)))


def end_run(build: Build, outcome: RunEnded, now: float, engines: EngineOrder) -> Build:
    batch, run = build.batch, build.runs[-1]
    assert batch
    build = with_last_run(build, status=outcome.status)
    if outcome.text or outcome.usage:
        source = {"provider": run.provider, "usage": outcome.usage, "prompt": run.prompt}
        build = plan.add_message(build, now, "builder", outcome.text, **source)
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
        return pause(build, outcome.error)
    if not outcome.errors:
        note = None if outcome.changed else Words.of("unchanged", "Nothing on the page changed.")
        return plan.set_status(replace(build, batch=None, base=None), batch.item_ids, "done", note)
    if batch.repairs < MAX_REPAIRS and set(outcome.errors) != set(batch.errors):
        return replace(
            build, batch=replace(batch, repairs=batch.repairs + 1, errors=outcome.errors)
        )
    broken = Failure.of(
        "broken",
        "This left the page with errors that could not be repaired. "
        "You can go back to the last version that worked, or ask in another way.",
    )
    note = Words(broken.kind, broken.message, broken.template)
    build = plan.set_status(replace(build, batch=None, base=None), batch.item_ids, "failed", note)
    return replace(build, pause=replace(broken, detail="\n".join(outcome.errors)))


def pause(build: Build, why: Failure) -> Build:
    """Put the running items back, so that Continue takes them up and nothing else does."""
    build = plan.set_status(build, [item.item_id for item in build.running_items], "pending")
    return replace(build, pause=why, batch=None)


def after_restart(build: Build) -> Build:
    """After a restart, work that was under way waits for the user."""
    if not build.batch and (build.pause or not build.pending_items):
        return build
    why = Failure.of("restarted", "Claudex was restarted. What was done so far is saved.")
    if build.running:  # Where that run's engine got to is not known.
        build = replace(with_last_run(build, status="interrupted"), seen=None)
    return pause(build, build.pause or why)


def with_checkpoints(build: Build, found: Sequence[Checkpoint], head: str) -> Build:
    request = tuple(item.title for item in build.running_items)
    new = (replace(point, request=request) for point in found if not build.checkpoint(point.commit))
    return replace(build, checkpoints=(*build.checkpoints, *new), head=head)


def with_check(build: Build, commit: str, errors: tuple[str, ...]) -> Build:
    points = (replace(p, errors=errors) if p.commit == commit else p for p in build.checkpoints)
    return replace(build, checkpoints=tuple(points))


def with_pictures(build: Build, parent: str, commit: str) -> Build:
    """The filler's commit answers no request, and is as sound as the one before it."""
    before = build.checkpoint(parent)
    fields = {"request": (), "errors": before and before.errors}
    points = (replace(p, **fields) if p.commit == commit else p for p in build.checkpoints)
    return replace(build, checkpoints=tuple(points))


def after_restore(build: Build, commit: str) -> Build:
    """The head now has the files of `commit`, and so its check. A pause for errors ends."""
    source = build.checkpoint(commit)
    if build.head and source and source.errors is not None:
        build = with_check(build, build.head, source.errors)
    why = build.pause
    if why and why.kind == "broken":
        why = STOPPED if build.pending_items else None
    return replace(build, base=None, pause=why)
