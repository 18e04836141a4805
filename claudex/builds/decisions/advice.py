"""An engine's failure in words for a build, whose user has one button: Continue."""

from msgspec.structs import replace

from claudex.protocol.failures import ADVICE, explained
from claudex.protocol.records import Failure

_FOR_CHATS = frozenset(ADVICE.values())


def for_build(error: Failure, name: str) -> Failure:
    """What the engine itself said stays in `detail`."""
    if error.template not in _FOR_CHATS or not (advice := _advice(error, name)):
        return error
    return replace(explained(advice, error.detail, error.resets_at), spent=error.spent)


def _advice(error: Failure, name: str) -> Failure | None:
    kind = error.kind
    match kind:
        case "auth":
            return Failure.of(
                kind,
                "{name} is not signed in, or its key was refused. "
                "Run `{login}` in a terminal, or correct the key, then press Continue.",
                **error.params,
            )
        case "usage_limit":
            return Failure.of(
                kind,
                "{name}'s allowance is used up. Press Continue once it has reset.",
                name=name,
            )
        case "rate_limited" | "overloaded":
            return Failure.of(
                kind, "{name} is too busy just now. Wait a minute, then press Continue.", name=name
            )
        case "model_not_found" | "context_overflow":
            return Failure.of(
                kind,
                "{name} cannot do this with the chosen model. "
                "Choose another under “Name and engine” in the menu, then press Continue.",
                name=name,
            )
        case "engine_crashed" | "other":
            return Failure.of(
                kind,
                "{name} stopped before it had finished. What was done so far is saved. "
                "Press Continue to go on.",
                name=name,
            )
        case _:
            return None
