"""Why a Claude turn failed, and how much of a subscription's allowance is used."""

from claudex.engines.claude import frames as f
from claudex.protocol.failures import Kind, kind_of_status
from claudex.protocol.turns import Allowance

_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}


def failure_kind(result: f.Result, error: str | None, limit: f.LimitInfo, retried: bool) -> Kind:
    """`error` is that of the last API error message; `retried`, if the CLI retried a 429."""
    if error == "authentication_failed":
        return "auth"
    if error == "model_not_found":
        return "model_not_found"
    if result.terminal_reason in ("prompt_too_long", "blocking_limit"):
        return "context_overflow"
    if (error == "rate_limit" and not retried) or limit.status == "rejected":
        return "usage_limit"
    return kind_of_status(result.api_error_status)


def allowances(info: f.LimitInfo) -> tuple[Allowance, ...]:
    windows: dict[str, f.Window] = {info.rate_limit_type: info, **info.unified_windows}
    if info.status == "rejected":
        windows[info.rate_limit_type] = f.Window(1, info.resets_at)
    return tuple(
        Allowance(_MINUTES.get(name), round(window.utilization * 100, 1), window.resets_at)
        for name, window in windows.items()
        if window.utilization is not None
    )
