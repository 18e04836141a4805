"""What each vendor's service answers about a subscription's limits."""

import time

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
