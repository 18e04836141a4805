import pytest

from claudex.protocol import elicitation
from claudex.protocol.failures import Refusal

CHOICES = {"type": "array", "items": {"enum": ["a", "b", "c"]}}


def typed(schema, given, required=()):
    asked = elicitation.question("s", "?", {"properties": {"x": schema}, "required": required})
    return elicitation.content(asked.questions, {"x": given})


@pytest.mark.parametrize(
    ("schema", "given", "value"),
    [
        ({"type": "integer", "minimum": 0.0}, [" 0 "], 0),
        ({"type": "number"}, ["-1e3"], -1000.0),
        ({"type": "boolean"}, ["false"], False),
        ({"type": "string", "maxLength": 2}, ["😀😀"], "😀😀"),
        ({"type": "string"}, [" 007"], " 007"),
        ({"type": "string", "oneOf": [{"const": "#f00", "title": "Red"}]}, ["#f00"], "#f00"),
        ({"type": "string", "format": "date"}, ["2030-01-31"], "2030-01-31"),
        (
            {"type": "string", "format": "date-time"},
            ["2030-01-31 09:00:00Z"],
            "2030-01-31T09:00:00Z",
        ),
        (CHOICES, ["b", "a", "b"], ["b", "a"]),
    ],
)
def test_an_answer_has_the_type_that_was_asked_for(schema, given, value):
    (answered,) = typed(schema, given).values()
    assert (answered, type(answered)) == (value, type(value))


@pytest.mark.parametrize(
    ("schema", "given", "cause"),
    [
        ({"type": "integer"}, ["1.5"], "like 12"),
        ({"type": "integer"}, ["9" * 30], "like 12"),
        ({"type": "number"}, ["nan"], "like 12.5"),
        ({"type": "number"}, ["1,5"], "like 12.5"),
        ({"type": "number", "maximum": 0}, ["0.1"], "≤ 0"),
        ({"type": "boolean"}, ["yes"], "only: true, false"),
        ({"type": "string"}, ["a", "b"], "one answer"),
        ({"type": "string"}, [" "], "needs an answer"),
        ({"type": "string", "minLength": 2}, ["a"], "characters: ≥ 2"),
        ({"type": "string", "format": "date"}, ["01/02/2030"], "like 2030-01-31"),
        ({"type": "string", "format": "email"}, ["nobody"], "like name@"),
        (CHOICES, ["d"], "only: a, b, c"),
        (CHOICES | {"minItems": 1, "maxItems": 2}, [], "choices: 1 … 2"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(schema, given, cause):
    with pytest.raises(Refusal, match=cause):
        typed(schema, given, ["x"])


def test_an_optional_field_left_blank_is_not_sent():
    assert typed({"type": "integer"}, [""]) == typed(CHOICES, []) == {}


@pytest.mark.parametrize(
    ("schema", "url"),
    [({"properties": {"x": {"type": "object"}}}, None), ("form", None), (None, "javascript:go()")],
)
def test_what_mcp_does_not_allow_is_not_shown(schema, url):
    assert elicitation.question("s", "?", schema, url) is None
