"""A request that does not fit is refused in our own words, never the validator's."""

import msgspec
import pytest

from claudex.builds import commands as builds
from claudex.protocol import commands as c
from claudex.protocol import invalid
from claudex.protocol.failures import Refusal

CHAT = {"chatId": "c"}
SEND = CHAT | {"message": "Hello", "provider": "claude"}
STEP = {"buildId": "b"}
TOO_LONG = "This is too long. Use at most 200 characters"
EMPTY = "This needs some words"


@pytest.mark.parametrize(
    ("kind", "fields", "field", "shown"),
    [
        (c.ChangeChat, CHAT | {"title": "x" * 201}, "title", TOO_LONG),
        (c.ChangeChat, CHAT | {"title": " "}, "title", EMPTY),
        (c.Search, {"q": "x" * 201}, "q", TOO_LONG),
        (builds.AddItem, STEP | {"title": "x" * 201}, "title", TOO_LONG),
        (builds.ChangeItem, STEP | {"itemId": "i", "title": ""}, "title", EMPTY),
        (c.Send, SEND | {"attachments": ["a"] * 21}, "attachments", "That is too many. At most 20"),
        (c.Undo, CHAT | {"turnId": "t", "files": []}, "files", "Give at least 1 "),
        (c.ListChats, {"limit": 0}, "limit", "The number must be at least 1 "),
        (c.ListChats, {"limit": 501}, "limit", "The number must be at most 500 "),
        (c.Send, CHAT | {"message": "Hello"}, "provider", "`provider` is missing."),
        (c.Send, SEND | {"modle": "x"}, "modle", "`modle` is not a field"),
        (c.Send, SEND | {"files": ["a", ""]}, "files[1]", "`files[1]` is empty or too long"),
        (c.Send, SEND | {"picks": {"No": {}}}, "picks", "`picks` is empty or too long"),
        (c.Send, SEND | {"access": "all"}, "access", "`access` cannot have this value."),
        (c.Send, SEND | {"message": 7}, "message", "`message` cannot have this value."),
        (c.Send, [], "$", "`$` cannot have this value."),
    ],
)
def test_it_gets_a_plain_sentence_that_names_the_field(kind, fields, field, shown):
    with pytest.raises(Refusal) as refused:
        c.parse(fields, kind)
    failure = refused.value.failure
    assert failure.message.startswith(shown)
    assert f"`{field}`" in failure.message
    assert "Expected" not in f"{failure}"


@pytest.mark.parametrize(
    ("decode", "text", "place"),
    [
        (msgspec.toml.decode, "a = 1\n\nb = = 2\nc = 3\n", "file:3"),
        (msgspec.toml.decode, "a = 1\nb = [2,\n", "file:2"),
        (msgspec.toml.decode, 'a = "one"\n', "file (`a`)"),
        (msgspec.json.decode, '{"note": "日本語の長い説明",\n"a": 1,,\n"b": 2\n}', "file:2"),
        (msgspec.json.decode, '{\n"a": 1\n', "file:2"),
    ],
)
def test_a_mistake_in_a_file_is_placed_without_the_parsers_words(decode, text, place):
    with pytest.raises(msgspec.DecodeError) as raised:
        decode(text, type=msgspec.defstruct("Settings", [("a", int)]))
    assert invalid.place_at_fault("file", raised.value, text) == place
