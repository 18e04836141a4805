"""Why a Claude turn failed, and how much of a subscription's allowance is used."""

from claudex.engines.claude import frames as f
from claudex.protocol.failures import Kind, failure, kind_of_status
from claudex.protocol.records import Failure, Identity
from claudex.protocol.turns import Allowance

_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}


class Trouble:
    """Gathers the fields, over one answer, that decide the kind of its failure."""

    def __init__(self) -> None:
        self.error: str | None = None
        self.retried_rate_limit = False
        self.limit = f.LimitInfo()

    def failure(self, engine: Identity, result: f.Result) -> Failure:
        resets_at = self.limit.resets_at if self.limit.status == "rejected" else None
        detail = result.result or "; ".join(result.errors)
        return failure(engine, self._kind(result), detail, resets_at)

    def _kind(self, result: f.Result) -> Kind:
        if self.error == "authentication_failed":
            return "auth"
        if self.error == "model_not_found":
            return "model_not_found"
        if result.terminal_reason in ("prompt_too_long", "blocking_limit"):
            return "context_overflow"
        unretried = self.error == "rate_limit" and not self.retried_rate_limit
        if unretried or self.limit.status == "rejected":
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
