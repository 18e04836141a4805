"""Why a Claude turn failed, and how much of a subscription's allowance is used.

Exhaustion, throttles, entitlements and policies all arrive as 429, and spent credit as a 400 like
any other. The CLI's own verdict comes first. Where it has none, only the words tell them apart.
"""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from claudex.engines.claude import frames as f
from claudex.protocol.failures import ADD_CREDIT, Kind, failure, kind_of_status
from claudex.protocol.records import Failure, Identity
from claudex.protocol.turns import Allowance

_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}
_CREDIT_CODES = {
    "billing_error",
    "credits_required",
    "enforced_spend_limit_reached",
    "model_requires_usage_credits",
}
# Either the CLI's own sentence, or the service's behind the CLI's introduction.
_OPENING = r"(?:API Error: (?:\d+ |Request rejected \(429\) · )?)?"
_NO_CREDIT = re.compile(
    _OPENING + r"(?:You're out of (?:extra usage|usage credits)"
    r"|(?:Your c|C)redit balance is too low"
    r"|You have reached your (?:specified )?(?:workspace )?API usage limits"
    r"|Your org is out of usage"
    r"|Your seat type doesn't include (?:extra )?usage"
    r"|Your usage allocation has been disabled"
    r"|Your group's usage limit is set to"
    r"|\w+ [\d.]+ requires usage credits)"
)
_GATEWAY_CAP = re.compile(_OPENING + "spend limit reached")  # Its operator's, so not ours to raise.
_WINDOW_SPENT = ("You've hit your", "You've reached your")
_THROTTLE = "(not your usage limit)"
_POLICY = "This service is disabled for your org"
_RESET = re.compile(r"(?:regain access on|resets) (\d{4}-\d\d-\d\d)(?: at)? (\d\d:\d\d) UTC")


def failure_of(
    engine: Identity, result: f.Result, error: f.Assistant | None, limit: f.LimitInfo
) -> Failure:
    """`error` is the CLI's last message about an API error, and `limit` its last about limits."""
    error = error or f.Assistant(f.ApiMessage())
    limit = (error.api_error_params and error.api_error_params.rate_limit_info) or limit
    codes = {error.error, error.api_error, result.api_error}
    codes |= {result.api_error_type, result.api_error_code}
    said = result.detail if error.is_api_error_message or result.api_error_status else ""
    resets_at = (limit.resets_at or limit.overage_resets_at) if limit.refuses else None
    kind: Kind = kind_of_status(result.api_error_status)
    if "authentication_failed" in codes:
        kind = "auth"
    elif codes & {"model_not_found", "long_context_credits_required"}:
        kind = "model_not_found"
    elif result.terminal_reason in ("prompt_too_long", "blocking_limit"):
        kind = "context_overflow"
    elif said.startswith(_POLICY):
        kind = "other"
    elif _GATEWAY_CAP.match(said):
        kind, resets_at = "usage_limit", _reset_named_in(said)
    elif codes & _CREDIT_CODES or _NO_CREDIT.match(said) or result.api_error_status == 402:
        resets_at = resets_at or _reset_named_in(said)
        return failure(engine, "usage_limit", result.detail, resets_at, ADD_CREDIT)
    elif "usage_limit_reached" in codes or said.startswith(_WINDOW_SPENT):
        kind = "usage_limit"
    elif "rate_limit" in codes and limit.error_code in _CREDIT_CODES:
        return failure(engine, "usage_limit", result.detail, resets_at, ADD_CREDIT)
    elif "rate_limit" in codes:
        kind = "usage_limit" if limit.refuses and _THROTTLE not in said else "rate_limited"
    return failure(engine, kind, result.detail, resets_at if kind == "usage_limit" else None)


def behind_fallback(engine: Identity, notice: f.System) -> Failure | None:
    """After a 400 the CLI tries its older models, although spent credit is spent for them all."""
    said = str(notice.content).partition("(400 ")[2].removesuffix(")")
    if notice.trigger != "last_resort" or not _NO_CREDIT.match(said):
        return None
    return failure(engine, "usage_limit", said, _reset_named_in(said), ADD_CREDIT)


def _reset_named_in(said: str) -> float | None:
    if found := _RESET.search(said):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{found[1]}T{found[2]}Z").timestamp()
    return None


def allowances(info: f.LimitInfo) -> tuple[Allowance, ...] | None:
    """None for a throttle or the like, which says nothing of them."""
    named = info.rate_limit_type
    windows: dict[str, f.Window] = {named: info, **info.unified_windows}
    if info.status == "rejected" and named:
        windows[named] = f.Window(1, info.resets_at)
    elif info.pays and windows[named].utilization is None:
        named, windows["overage"] = "overage", f.Window(1)
    used = tuple(
        Allowance(
            _MINUTES.get(name),
            round(window.utilization * 100, 1),
            window.resets_at,
            overage=info.pays and name == named,
        )
        for name, window in windows.items()
        if window.utilization is not None
    )
    return used if used or info.status != "rejected" else None


class _PlanWindow(msgspec.Struct):
    utilization: float | None = None  # In percent, unlike that of a turn's event.
    resets_at: datetime | None = None
    display_name: str = ""


class _ExtraUsage(msgspec.Struct):
    is_enabled: bool = False
    utilization: float | None = None


class _Plan(msgspec.Struct):
    five_hour: _PlanWindow | None = None
    seven_day: _PlanWindow | None = None
    seven_day_opus: _PlanWindow | None = None
    seven_day_sonnet: _PlanWindow | None = None
    model_scoped: list[_PlanWindow] | None = None
    extra_usage: _ExtraUsage | None = None


def of_plan(answer: dict[str, Any]) -> tuple[Allowance, ...]:
    """From the answer to `get_usage`. It is experimental, so one that we cannot read is empty."""
    try:
        plan = msgspec.convert(answer.get("rate_limits") or {}, _Plan)
    except msgspec.ValidationError:
        return ()
    extra = plan.extra_usage or _ExtraUsage()
    pays = extra.is_enabled and (extra.utilization or 0) < 100
    weekly = {"": plan.seven_day, "Opus": plan.seven_day_opus, "Sonnet": plan.seven_day_sonnet}
    weekly |= {each.display_name: each for each in plan.model_scoped or () if each.display_name}
    windows = [("five_hour", "", plan.five_hour), *(("seven_day", *w) for w in weekly.items())]
    return tuple(
        Allowance(
            _MINUTES[period],
            round(window.utilization, 1),
            round(window.resets_at.timestamp()) if window.resets_at else None,
            pays and window.utilization >= 100,
            model,
        )
        for period, model, window in windows
        if window and window.utilization is not None
    )
