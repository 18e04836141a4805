"""What each vendor's service answers about a subscription's limits."""

import time
from datetime import UTC, datetime

from tests.support.model import Step


def in_seconds(seconds):
    return int(time.time()) + seconds


def subscribe(world):
    """Claude Code reads the limits' headers only for a login."""
    world.subscribe_to_claude()
    del world.env["ANTHROPIC_API_KEY"]


def unified(**fields):
    return {f"anthropic-ratelimit-unified-{k.replace('_', '-')}": v for k, v in fields.items()}


def rejected(reset, **more):
    return unified(status="rejected", reset=reset, representative_claim="five_hour", **more)


def window(percent, reset, limit="codex"):
    fields = {"used-percent": percent, "window-minutes": 300, "reset-at": reset}
    return {f"x-{limit}-primary-{name}": value for name, value in fields.items()}


def spent_until(provider, reset):
    if provider == "claude":
        return Step(status=429, headers=rejected(reset))
    return Step(status=429, headers=window(100, reset), error={"type": "usage_limit_reached"})


def paid_for(provider, reset):
    """The headers of an answer that went past the plan's window."""
    if provider == "claude":
        return rejected(reset, overage_status="allowed")
    credit = {"x-codex-credits-has-credits": "true", "x-codex-credits-unlimited": "false"}
    return window(100, reset) | credit


def claude_plan(reset):
    """What the usage endpoint answers, in percent."""

    def used(percent, later=0):
        when = datetime.fromtimestamp(reset + later, UTC)
        return {"utilization": percent, "resets_at": when.isoformat()}

    weekly = {"seven_day": used(12, 86_400), "seven_day_sonnet": used(70, 86_400)}
    return {"five_hour": used(40), "seven_day_opus": None, **weekly}


def codex_plan(reset, percent=40):
    """The same figures, as the `RateLimitStatusPayload` of Codex's source."""

    def used(share, seconds, later=0):
        window = {"used_percent": share, "limit_window_seconds": seconds, "reset_at": reset + later}
        return window | {"reset_after_seconds": reset + later - int(time.time())}

    def limit(**windows):
        return {"allowed": True, "limit_reached": False, **windows}

    main = limit(primary_window=used(percent, 18_000), secondary_window=used(12, 604_800, 86_400))
    spark = {"limit_name": "Spark", "metered_feature": "codex_spark"}
    spark["rate_limit"] = limit(primary_window=used(70, 604_800, 86_400))
    return {"plan_type": "plus", "rate_limit": main, "additional_rate_limits": [spark]}
