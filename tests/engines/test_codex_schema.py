"""What we send to Codex fits the schema that its own binary generates.

Codex ignores a parameter that it does not know, so a renamed one would fail in silence. Here the
schema is closed, to make that an error.
"""

import json
import subprocess

import pytest
from jsonschema import Draft7Validator

from tests.support.model import Step
from tests.support.tee import tee_codex
from tests.support.world import PROGRAMS, World

METHODS = {
    *("initialize", "initialized", "model/list", "config/read", "account/read"),
    *("thread/start", "thread/resume", "thread/fork", "thread/inject_items", "thread/unsubscribe"),
    *("turn/start", "turn/interrupt"),
}


def closed(schema):
    """The schema, with no object open to properties that it does not list."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    if schema.get("type") != "object":
        return schema
    for key in {"oneOf", "anyOf"} & schema.keys():  # Its variants share its own properties.
        for variant in schema[key]:
            variant["properties"] = schema.get("properties", {}) | variant.get("properties", {})
        return schema
    return {"additionalProperties": False} | schema


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    """A function that gives the schema's complaints about a frame."""
    folder = tmp_path_factory.mktemp("schema")
    world = World(folder)
    command = ["app-server", "generate-json-schema", "--experimental", "--out", folder]
    try:
        subprocess.run([PROGRAMS["codex"], *command], env=world.env, cwd=folder, check=True)
    finally:
        world.close()
    variants = {}
    for name in ("ClientRequest", "ClientNotification"):
        schema = closed(json.loads((folder / f"{name}.json").read_text()))
        for variant in schema["oneOf"]:
            (method,) = variant["properties"]["method"]["enum"]
            variants[method] = variant | {"definitions": schema.get("definitions", {})}

    def check(frame):
        if frame["method"] not in variants:
            return [f"no method {frame['method']}"]
        errors = Draft7Validator(variants[frame["method"]]).iter_errors(frame)
        return [f"{frame['method']} {error.json_path}: {error.message}" for error in errors]

    return check


def test_every_frame_that_we_send_fits(world, model, faults):
    sent = tee_codex(world)
    model.on("slow", Step("a b", hold=1))

    live = world.serve("--live")
    assert live.get("/api/engines/codex")["problem"] is None
    live.say("one", "claude")
    live.say("injected before this", "codex", effort="high")
    with live.sending("slow", "codex") as stream:
        stream.until("text.delta")
        live.interrupt()
        stream.finish()
    live.say("forked, with a $skill", "codex")
    live.close()
    assert world.serve("--live").say("resumed", "codex").handoff == ("reused", 0)

    frames = sent()
    assert {frame["method"] for frame in frames} >= METHODS
    assert [fault for frame in frames for fault in faults(frame)] == []
    # The schema leaves injected items open, so they are held to the type that Codex reads them as.
    for frame in frames:
        if frame["method"] == "thread/inject_items":
            history = {"threadId": "t", "history": frame["params"]["items"]}
            assert faults(frame | {"method": "thread/resume", "params": history}) == []


@pytest.mark.parametrize(
    ("method", "params", "complaint"),
    [
        ("thread/fork", {"threadId": "t", "lastTurn": "u"}, "'lastTurn' was unexpected"),
        ("thread/start", {"sandbox": "readOnly"}, "$.params.sandbox"),
        ("turn/interrupt", {"threadId": "t"}, "'turnId' is a required property"),
        (
            "turn/start",
            {"threadId": "t", "input": [{"type": "text", "text": "Hi", "extra": 1}]},
            "$.params.input[0]",
        ),
        ("thread/resume", {"threadId": "t", "history": [{"role": "user"}]}, "$.params.history[0]"),
        ("thread/begin", {}, "no method"),
    ],
)
def test_a_frame_that_has_drifted_is_caught(faults, method, params, complaint):
    (fault,) = faults({"id": 1, "method": method, "params": params})
    assert complaint in fault
