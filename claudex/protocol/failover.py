"""What follows a spent allowance: another engine, a wait for the reset, or words for the user.

What we believe of an engine's allowance orders the engines and shapes what is offered. It never
keeps one from being tried, since credit may have been bought or the account changed.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from claudex.protocol import context
from claudex.protocol.failures import Refusal, explained, in_utc
from claudex.protocol.parts import Notice, Text
from claudex.protocol.records import EngineOrder, Failure, Provider, Spent
from claudex.protocol.turn_request import (
    Choice,
    TurnRequest,
    derived_request_id,
    failover_words,
    require_decided,
)
from claudex.protocol.turns import Chat, Fallback, Pick, Turn, Wait
from claudex.protocol.workspace import Place

# Before each try, at the least: a service may go on refusing after the reset that it named.
_PAUSES = (1, 30, 120, 600, 1800)
_LATE_SECONDS = 1  # A reset is given in whole seconds.
_UNUSABLE = ("auth", "engine_missing")


def require_spent(turn: Turn) -> Failure:
    if not turn.error or turn.error.kind != "usage_limit" or not turn.in_dialogue:
        raise Refusal("conflict", "Only a turn that ran out of its allowance can be moved.")
    return turn.error


def applies(fallback: Fallback, error: Failure) -> bool:
    """An engine that took over but cannot be used does not end what the exhaustion began."""
    took_over = fallback.failover and fallback.spent and error.kind in _UNUSABLE
    return error.kind == "usage_limit" or bool(took_over)


def after_refusal(fallback: Fallback, turn: Turn, error: Failure) -> Fallback:
    """The fallback once this turn's engine has been tried in vain."""
    provider, spent = turn.provider, fallback.spent
    if error.kind == "usage_limit":
        spent = merged([*spent, Spent(provider, error.resets_at)])
    return replace(
        fallback,
        picks={**fallback.picks, provider: Pick(turn.model, turn.effort)},
        commands=fallback.commands | ({provider: turn.command} if turn.command else {}),
        request_id=derived_request_id(turn.request_id),
        tried=(*fallback.tried, provider),
        spent=spent,
    )


def merged(spent: Iterable[Spent]) -> tuple[Spent, ...]:
    """The last word on each engine."""
    return tuple({each.provider: each for each in spent}.values())


def successor(
    provider: Provider, engines: EngineOrder, tried: Collection[Provider], spent: Iterable[Spent]
) -> Provider | None:
    """The next in the order that has not been tried. Those known to be spent come last."""
    known = {each.provider for each in spent}
    untried = (other for other in engines.successors(provider) if other not in tried)
    return min(untried, key=known.__contains__, default=None)


def advised(
    error: Failure, provider: Provider, spent: tuple[Spent, ...], engines: EngineOrder
) -> Failure:
    """The failure with all who are spent, and with no advice to switch to one of them."""
    known = {each.provider for each in spent}
    if other := next((key for key in engines.others(provider) if key not in known), None):
        params = error.params | {"other": engines.name_of(other)}
        advice = Failure.of(error.kind, error.template, **params)
        return replace(explained(advice, error.detail, error.resets_at), spent=spent)
    names = [engines.name_of(each.provider) for each in spent]
    advice = Failure.of(
        "usage_limit", "Every engine's allowance is used up. Wait for a reset, or add credit."
    )
    if len(names) == 2:
        advice = Failure.of(
            "usage_limit",
            "Both {first} and {second} have used up their allowances. "
            "Wait for a reset, or add credit.",
            first=names[0],
            second=names[1],
        )
    resets = (
        f" {name} resets at {in_utc(each.resets_at)}."
        for name, each in zip(names, spent, strict=True)
        if each.resets_at
    )
    advice = replace(advice, message=advice.message + "".join(resets))
    return replace(explained(advice, error.detail, None), resets_at=error.resets_at, spent=spent)


def wait_after(turn_id: str, fallback: Fallback, now: float) -> Wait | Notice:
    """The wait for the earliest reset, or why there is none."""
    if fallback.waits >= len(_PAUSES):
        return Notice.of(
            "no_wait",
            "Claudex has waited for a reset {count} times, and will not wait again unasked.",
            count=fallback.waits,
        )
    soonest = now + _PAUSES[fallback.waits]
    due = {
        each.provider: each.resets_at + _LATE_SECONDS if each.resets_at > now else soonest
        for each in fallback.spent
        if each.resets_at
    }
    if not due:
        return Notice.of("no_wait", "No reset time is known, so there is nothing to wait for.")
    provider = min(due, key=due.__getitem__)
    return Wait(turn_id, provider, due[provider], replace(fallback, waits=fallback.waits + 1))


def after_wait(fallback: Fallback, provider: Provider, now: float) -> Fallback:
    """Every engine may be tried again, but for those whose own reset is still to come."""
    spent = tuple(
        each for each in fallback.spent if each.provider != provider and (each.resets_at or 0) > now
    )
    return replace(fallback, spent=spent, tried=tuple(each.provider for each in spent))


def resends(refused: Turn) -> bool:
    """Whether it had done nothing yet, so that its prompt is simply sent again."""
    spoke = any(isinstance(part, Text) and part.done for part in refused.parts)
    return not (refused.worked or refused.steers or spoke)


def carry_on(
    chat: Chat, refused: Turn, choice: Choice, fallback: Fallback, notice: Notice
) -> TurnRequest:
    """Go on from a turn that had begun its work, and send again one that had not."""
    request = TurnRequest(
        context.CARRY_ON,
        (choice,),
        Place.of(require_decided(chat), plan=refused.planning),
        "failover",
        parent_id=refused.turn_id,
        request_id=fallback.request_id,
        fallback=fallback,
        takes_over=refused.provider,
        notice=notice,
    )
    if not resends(refused):
        return request
    same = {"message": refused.message, "attachments": refused.attachments}
    request = replace(request, parent_id=refused.parent_id, **same)
    command = fallback.commands.get(choice.provider)  # Only its own engine can run it.
    if command and refused.message != context.CARRY_ON:
        return replace(request, command=command)
    return replace(request, expansion=refused.expansion)


def took_over(engines: EngineOrder, fallback: Fallback, provider: Provider) -> Notice:
    return failover_words(Notice, engines, fallback.spent[-1].provider, provider)


def waited(engines: EngineOrder, provider: Provider) -> Notice:
    name = engines.name_of(provider)
    return Notice.of("reset", "Claudex waited for the reset, then asked {name}.", name=name)
