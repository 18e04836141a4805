"""Every way a turn or a request can fail, with words that say what to do."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Literal, TypeVar

from msgspec.structs import asdict, replace

from claudex.protocol.records import LAST_DATE, Failure, Identity
from claudex.protocol.text import headline

E = TypeVar("E", bound=BaseException)
Kind = Literal[
    "auth",
    "usage_limit",
    "rate_limited",
    "context_overflow",
    "overloaded",
    "model_not_found",
    "engine_missing",
    "engine_crashed",
    "blocked",
    "other",
]

ADVICE: dict[Kind, str] = {
    "auth": "{name} is not signed in, or its key was refused. "
    "Run `{login}` in a terminal, or correct the key, then retry.",
    "usage_limit": "{name}'s allowance is used up. Switch to {other} to carry on, or wait.",
    "rate_limited": "{name} is being sent too many requests. "
    "Wait a minute and retry, or switch to {other}.",
    "context_overflow": "This is more than {name}'s model can hold. "
    "Shorten the message, choose a model with a larger window, or start a new chat.",
    "overloaded": "{name}'s service is overloaded. Retry in a moment, or switch to {other}.",
    "model_not_found": "{name} does not offer that model to this account. "
    "Choose one from its list and retry.",
    "engine_missing": "{name}'s command-line program could not be started. "
    "Install it with `npm install -g {package}`, or set {setting} to where it is.",
    "engine_crashed": "{name} stopped unexpectedly. "
    "Retry; if it happens again, run `claudex doctor`.",
    "blocked": "One of your {name} hooks blocked this prompt. Edit it, or change the hook.",
    "other": "{name} could not finish this turn. Retry, or switch to {other}.",
}
# For a `usage_limit` that money ends, where waiting may not.
ADD_CREDIT = (
    "{name} is out of credit, or has reached a spending limit. "
    "Add credit or raise the limit, or switch to {other}."
)
# For an `engine_missing` whose kind has no package to install.
CHECK_COMMAND = "{name}'s command-line program could not be started. Check {setting}."
_BY_STATUS: dict[int, Kind] = {
    401: "auth",
    429: "rate_limited",
    503: "overloaded",
    529: "overloaded",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def failure(
    engine: Identity, kind: Kind, detail: str = "", resets_at: float | None = None, advice: str = ""
) -> Failure:
    """`detail` is what the engine itself said. `advice` replaces the usual one for the kind."""
    names = asdict(engine) | {"setting": engine.setting("PATH")}
    if kind == "engine_missing" and not engine.package:
        advice = CHECK_COMMAND
    return explained(Failure.of(kind, advice or ADVICE[kind], **names), detail, resets_at)


def explained(advice: Failure, detail: str, resets_at: float | None) -> Failure:
    """The advice, followed by the reset and the engine's own words."""
    params = {
        name: text for name, text in advice.params.items() if f"{{{name}}}" in advice.template
    }
    message = advice.message
    if resets_at := resets_at if resets_at and 0 < resets_at < LAST_DATE else None:
        message += f" It resets at {in_utc(resets_at)}."
    if detail := headline(_COLOUR.sub("", detail), 500):
        message += f" ({detail})"
    return Failure(advice.kind, message, advice.template, params, detail, resets_at)


def in_utc(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def kind_of_status(status: int | None) -> Kind:
    """What an HTTP status from a model's service means when the engine says no more."""
    return _BY_STATUS.get(status or 0, "other")


class Refusal(Exception):
    """A request that Claudex will not or cannot carry out, with a message for its sender."""

    def __init__(self, kind: str, text: str | Failure, /, **params: object) -> None:
        self.kind = kind
        self.failure = Failure.of(kind, text, **params) if isinstance(text, str) else text
        super().__init__(self.failure.message)

    @property
    def as_turn_failure(self) -> Failure:
        return self.failure if self.kind == "storage" else replace(self.failure, kind="other")

    @staticmethod
    def first_of(group: "BaseExceptionGroup[Refusal]") -> "Refusal":
        return _first(group)

    @classmethod
    def from_failure(cls, failure: Failure) -> "Refusal":
        return cls(failure.kind, failure)


@contextmanager
def os_errors(kind: str, template: str, /, **params: object) -> Iterator[None]:
    """Turn an OSError, such as a full disk, into a Refusal. Its reason fills in `{cause}`."""
    try:
        yield
    except* OSError as errors:
        error = _first(errors)
    else:
        return
    # Out here, since before Python 3.11.4 `except*` wraps what it raises in a group.
    raise Refusal(kind, template, **params, cause=error.strerror or error) from error


def storage_errors(path: object) -> AbstractContextManager[None]:
    return os_errors("storage", "Cannot use {path}: {cause}.", path=path)


def _first(group: BaseExceptionGroup[E]) -> E:
    first = group.exceptions[0]
    return _first(first) if isinstance(first, BaseExceptionGroup) else first
