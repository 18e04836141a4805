"""What the validator found wrong with a request or a file, in words that a page can translate."""

import re

import msgspec

from claudex.protocol.failures import Refusal

_FAULT = re.compile(r"(?P<what>.*?)(?: - at (?:`key` in )?`\$\.?(?P<path>[^`]*)`)?", re.DOTALL)
_NAMED = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)
_BOUND = re.compile(r"Expected `(\w+)`( of length)? ([<>]=) (\d+)")
_TOML_LINE = re.compile(r"\(at line (\d+), column \d+\)$")
_JSON_BYTE = re.compile(r"\(byte (\d+)\)$")


def field_at_fault(error: Exception) -> str:
    """Such as `picks.model`. It is `$` for the whole."""
    fault = _FAULT.fullmatch(str(error))
    assert fault
    named = _NAMED.fullmatch(fault["what"])
    return ".".join(filter(None, (fault["path"], named and named[2]))) or "$"


def line_at_fault(error: Exception, text: str) -> int:
    """Of a TOML or JSON text that did not parse. The last one, if it was cut short."""
    if line := _TOML_LINE.search(str(error)):
        return int(line[1])
    byte = _JSON_BYTE.search(str(error))
    return (text.encode()[: int(byte[1])] if byte else text.rstrip().encode()).count(b"\n") + 1


def place_at_fault(path: object, error: Exception, text: str) -> str:
    """The file with its line or key, written so that it reads the same in any language."""
    if isinstance(error, msgspec.ValidationError):
        return f"{path} (`{field_at_fault(error)}`)"
    return f"{path}:{line_at_fault(error, text)}"


def refusal(error: Exception) -> Refusal:
    """Where a user can be at fault the field comes last, since they know the box by its label."""
    what, field = str(error), field_at_fault(error)
    if bound := _BOUND.match(what):
        return _out_of_bounds(bound, field=field, limit=f"{int(bound[4]):,}")
    if what.startswith(r"Expected `str` matching regex '\\S'"):
        return Refusal("bad_request", "This needs some words (`{field}`).", field=field)
    if what.startswith("Expected `str` matching"):
        return Refusal(
            "bad_request",
            "`{field}` is empty or too long, or has a character that it cannot hold.",
            field=field,
        )
    if what.startswith("Object missing"):
        return Refusal("bad_request", "`{field}` is missing.", field=field)
    if what.startswith("Object contains"):
        return Refusal("bad_request", "`{field}` is not a field of this request.", field=field)
    return Refusal("bad_request", "`{field}` cannot have this value. See docs/api.md.", field=field)


def _out_of_bounds(bound: re.Match[str], **facts: str) -> Refusal:
    match bound[1], bool(bound[2]), bound[3]:
        case "str", True, "<=":
            return Refusal(
                "bad_request",
                "This is too long. Use at most {limit} characters (`{field}`).",
                **facts,
            )
        case _, True, "<=":
            return Refusal(
                "bad_request", "That is too many. At most {limit} fit at once (`{field}`).", **facts
            )
        case _, True, _:
            return Refusal("bad_request", "Give at least {limit} (`{field}`).", **facts)
        case _, False, "<=":
            return Refusal(
                "bad_request", "The number must be at most {limit} (`{field}`).", **facts
            )
    return Refusal("bad_request", "The number must be at least {limit} (`{field}`).", **facts)
