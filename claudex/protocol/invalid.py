"""What the validator found wrong with a request, in plain words that a page can translate."""

import re

from msgspec.structs import replace

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure

_FAULT = re.compile(r"(?P<what>.*?)(?: - at (?:`key` in )?`\$\.?(?P<path>[^`]*)`)?", re.DOTALL)
_NAMED = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_BOUND = re.compile(r"Expected `(\w+)`( of length)? ([<>]=) (\d+)")


def field_at_fault(error: Exception) -> str:
    """Such as `picks.model`. It is `$` for the whole."""
    fault = _FAULT.fullmatch(str(error))
    assert fault
    named = _NAMED.fullmatch(fault["what"])
    return ".".join(filter(None, (fault["path"], named and named[2]))) or "$"


def for_programs(failure: Failure, addition: object) -> Refusal:
    """The addition is in the message alone. A page, which fills in the template, leaves it out."""
    return Refusal.from_failure(replace(failure, message=f"{failure.message} ({addition})"))


def refusal(error: Exception) -> Refusal:
    what, field = str(error), field_at_fault(error)
    if plain := _of_what_was_typed(what):
        return for_programs(plain, f"`{field}`")
    if what.startswith("Object missing"):
        return Refusal("bad_request", "`{field}` is missing.", field=field)
    if what.startswith("Object contains"):
        return Refusal("bad_request", "`{field}` is not a field of this request.", field=field)
    if what.startswith("Expected `str` matching"):
        return Refusal(
            "bad_request",
            "`{field}` is empty or too long, or has a character that it cannot hold.",
            field=field,
        )
    return Refusal("bad_request", "`{field}` cannot have this value. See docs/api.md.", field=field)


def _of_what_was_typed(what: str) -> Failure | None:
    """The faults that a user can make. They know the box by its label, not by its field."""
    if what.startswith(r"Expected `str` matching regex '\\S'"):
        return Failure.of("bad_request", "This cannot be empty. Write some words.")
    if not (bound := _BOUND.match(what)):
        return None
    limit = f"{int(bound[4]):,}"
    match bound[1], bool(bound[2]), bound[3]:
        case "str", True, "<=":
            return Failure.of(
                "bad_request", "This is too long. Use at most {limit} characters.", limit=limit
            )
        case _, True, "<=":
            return Failure.of(
                "bad_request", "That is too many. At most {limit} fit at once.", limit=limit
            )
        case _, True, _:
            return Failure.of("bad_request", "Give at least {limit}.", limit=limit)
        case _, False, "<=":
            return Failure.of("bad_request", "The number must be at most {limit}.", limit=limit)
    return Failure.of("bad_request", "The number must be at least {limit}.", limit=limit)
