"""Messages are plain values, and failures say what to do."""

import importlib
import pkgutil
from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect

import claudex
from claudex.protocol import commands as c
from claudex.protocol.failures import Kind, Refusal, failure
from claudex.protocol.records import Message
from tests.support.engines import IDENTITIES


def every_message():
    for module in pkgutil.walk_packages(claudex.__path__, "claudex."):
        if module.name != "claudex.__main__":
            for value in vars(importlib.import_module(module.name)).values():
                if isinstance(value, type) and issubclass(value, Message):
                    yield value


def values(kind):
    """A strategy for one of msgspec's descriptions of a type."""
    match kind:
        case inspect.StructType():
            fields = {field.name: values(field.type) for field in kind.fields}
            return st.fixed_dictionaries(fields).map(lambda f: valid(kind.cls, f)).filter(bool)
        case inspect.Metadata():
            return values(kind.type)
        case inspect.UnionType():
            return st.one_of(*map(values, kind.types))
        case inspect.LiteralType():
            return st.sampled_from(kind.values)
        case inspect.ListType():
            return st.lists(values(kind.item_type), max_size=2)
        case inspect.VarTupleType():
            return st.lists(values(kind.item_type), min_size=kind.min_length or 0, max_size=2).map(
                tuple
            )
        case inspect.FrozenSetType():
            return st.frozensets(values(kind.item_type), max_size=2)
        case inspect.TupleType():
            return st.tuples(*map(values, kind.item_types))
        case inspect.DictType():
            return st.dictionaries(values(kind.key_type), values(kind.value_type), max_size=2)
        case inspect.StrType(pattern=str(pattern)):
            return st.from_regex(pattern)
        case inspect.StrType():
            return st.text("a漢😀\u2028", min_size=1, max_size=3)
        case inspect.IntType():
            return st.integers(kind.ge or 0, kind.le or 2**40)
        case inspect.FloatType():
            return st.floats(0, 2**40)
        case inspect.BytesType():
            return st.binary(max_size=4)
        case inspect.BoolType():
            return st.booleans()
        case inspect.NoneType() | inspect.AnyType():
            return st.none()
    raise AssertionError(f"{kind} is not a plain value")


def valid(cls, fields):
    """The record or, if these fields contradict each other, the one with only those it needs."""
    needed = {field.name for field in msgspec.structs.fields(cls) if field.required}
    for chosen in (fields, {name: fields[name] for name in needed}):
        try:
            return cls(**chosen)
        except (ValueError, Refusal):
            pass
    return None


MESSAGES = sorted(set(every_message()), key=lambda cls: (cls.__module__, cls.__name__))


@pytest.mark.parametrize("cls", MESSAGES, ids=lambda cls: cls.__name__)
@settings(max_examples=5)
@given(st.data())
def test_a_message_is_frozen_tagged_and_survives_an_encode_and_decode(cls, data):
    message = data.draw(values(inspect.type_info(cls)))
    assert cls.__struct_config__.frozen
    assert msgspec.to_builtins(message)["type"] == cls.__struct_config__.tag
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=cls) == message


ADVICE = {
    "auth": "login` in a terminal",
    "usage_limit": "Switch to {other}",
    "rate_limited": "Wait a minute",
    "context_overflow": "Shorten the message",
    "overloaded": "Retry in a moment",
    "model_not_found": "Choose one from its list",
    "engine_missing": "npm install",
    "engine_crashed": "claudex doctor",
    "blocked": "change the hook",
    "other": "Retry, or switch to {other}",
}


@pytest.mark.parametrize("kind", get_args(Kind))
def test_every_kind_of_failure_says_what_to_do(provider, other, kind):
    words = failure(IDENTITIES[provider], kind)
    assert provider.title() in words.message
    assert ADVICE[kind].format(other=other.title()) in words.message
    assert words.template.format_map(words.params) == words.message


def test_an_engines_own_words_are_shown_short_and_plain():
    words = failure(IDENTITIES["codex"], "other", "\x1b[31mERROR\x1b[0m {x}\n" + "y" * 5000)
    assert words.detail.startswith("ERROR {x} yyy")
    assert words.detail in words.message
    assert len(words.message) < 1000


@pytest.mark.parametrize(("when", "shown"), [(86400, True), (1e300, False), (-1, False)])
def test_a_reset_time_is_shown_unless_it_is_nonsense(when, shown):
    message = failure(IDENTITIES["claude"], "usage_limit", resets_at=when).message
    assert message.endswith("It resets at 1970-01-02 00:00 UTC." if shown else "or wait.")


def test_half_a_surrogate_pair_in_a_prompt_is_replaced():
    """Field case 1."""
    fields = {"chatId": "c", "provider": "codex", "message": "\ud83d and \ud83d\ude00"}
    assert c.parse(fields, c.Send).message == "\ufffd and 😀"
