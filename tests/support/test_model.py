"""The scripted model refuses what the real services do, and no test can overlook that."""

import httpx
import pytest

from tests.support.model import Step
from tests.support.world import World

PATHS = {"claude": ("/v1/messages", "messages"), "codex": ("/v1/responses", "input")}


def post(model, provider, conversation):
    path, field = PATHS[provider]
    body = {"model": "any", field: conversation, "stream": provider == "codex"}
    return httpx.post(model.url + path, json=body, trust_env=False, verify=False)


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(words="hello"):
    return {"type": "text", "text": words}


def use(call_id="a", **fields):
    return {"type": "tool_use", "id": call_id, "name": "Bash", "input": {}} | fields


def result(call_id="a", **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": "done"} | fields


def call(call_id="a", **fields):
    return {"type": "function_call", "call_id": call_id, "name": "run", "arguments": "{}"} | fields


def script(call_id="a", **fields):
    return {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": "1"} | fields


def output(call_id="a", kind="function_call"):
    return {"type": f"{kind}_output", "call_id": call_id, "output": "done"}


ASK = user(text())
PAIR = {"claude": [assistant(use()), user(result())], "codex": [call(), output()]}
THOUGHT = {"type": "thinking", "thinking": "hm"}


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([assistant(use()), ASK], "messages.1: `tool_use` ids were found without"),
        ([assistant(use())], "immediately after: a."),
        ([assistant(use(), use("b")), user(result())], "immediately after: b."),
        ([assistant(use()), user(text(), result())], "immediately after: a."),
        ([assistant(use()), ASK, assistant(text()), user(result())], "immediately after: a."),
        ([assistant(text()), user(result())], "messages.2.content.0: unexpected `tool_use_id`"),
        ([assistant(use()), user(result(), result())], "must have a single result"),
        (PAIR["claude"] * 2, "messages.3.content.0: `tool_use` ids must be unique"),
        ([assistant(use("a:1")), user(result("a:1"))], "tool_use.id: String should match"),
        ([assistant(use("")), user(result(""))], "tool_use.id: String should match"),
        ([assistant(use(name="a.b")), user(result())], "tool_use.name: String should match"),
        ([assistant(use(name="a" * 129)), user(result())], "tool_use.name: String should match"),
        ([assistant(use(input="ls")), user(result())], "should be a valid dictionary"),
        ([assistant(use()), user(result(content="", is_error=True))], "cannot be empty"),
        ([assistant(use()), user(result(content=[text("")]))], "must be non-empty"),
        ([assistant(THOUGHT, text()), ASK], "thinking.signature: Field required"),
        ([assistant(THOUGHT | {"signature": "c2ln"}, text()), ASK], "Invalid `signature`"),
        ([assistant(text("")), ASK], "text content blocks must be non-empty"),
        ([assistant(text(" \n")), ASK], "must contain non-whitespace text"),
        ([assistant(), ASK], "messages.1: all messages must have non-empty content"),
    ],
)
def test_what_the_messages_api_refuses(model, messages, words):
    response = post(model, "claude", [ASK, *messages])
    error = {"type": "invalid_request_error", "message": model.refusals.pop()}
    assert (response.status_code, response.json()) == (400, {"type": "error", "error": error})
    assert words in error["message"]


@pytest.mark.parametrize(
    ("items", "param", "code", "words"),
    [
        ([call(), ASK], "input", None, "No tool output found for function call a."),
        ([script(), ASK], "input", None, "No tool output found for custom tool call a."),
        ([output(), call()], "input", None, "No tool call found for function call output"),
        ([script(), output()], "input", None, "No tool call found for function call output"),
        (PAIR["codex"] * 2, "input", None, "Duplicate function_call_output for call_id 'a'"),
        ([call(id="fc_1"), call("b", id="fc_1")], "input", None, "Duplicate item found"),
        ([call(""), output("")], "input[1].call_id", "empty_string", "minimum length 1"),
        ([call("a" * 65)], "input[1].call_id", "string_above_max_length", "maximum length 64"),
        ([call(name="a.b"), output()], "input[1].name", "invalid_value", "does not match"),
        ([call(name=""), output()], "input[1].name", "empty_string", "minimum length 1"),
        ([call(id="toolu_1"), output()], "input[1].id", "invalid_value", "begins with 'fc'"),
        ([script(id="fc_1")], "input[1].id", "invalid_value", "begins with 'ctc'"),
    ],
)
def test_what_the_responses_api_refuses(model, items, param, code, words):
    response = post(model, "codex", [ASK, *items])
    error = {"type": "invalid_request_error", "param": param, "code": code}
    error["message"] = model.refusals.pop()
    assert (response.status_code, response.json()) == (400, {"error": error})
    assert words in error["message"]


def test_what_the_services_accept_is_answered(model):
    model.on("hello", Step("first", thinking="hm"))
    signed = assistant(*post(model, "claude", [ASK]).json()["content"])
    split = [assistant(use("b")), assistant(use("c")), user(result("c")), user(result("b"), text())]
    items = [call(id="fc_1"), script("b" * 64), output("b" * 64, "custom_tool_call"), output()]
    assert post(model, "claude", [ASK, signed, ASK, *PAIR["claude"], *split]).status_code == 200
    assert post(model, "codex", [ASK, *items, ASK]).status_code == 200


def test_a_service_can_be_made_to_refuse_carried_calls(model, provider, other):
    model.refuses_carried_calls.add(provider)
    own = {
        "claude": [assistant(use("toolu_1_0")), user(result("toolu_1_0"))],
        "codex": [call("call_1_0"), output("call_1_0")],
    }
    assert post(model, provider, [ASK, *PAIR[provider]]).status_code == 400
    assert post(model, provider, [ASK, *own[provider]]).status_code == 200
    assert post(model, other, [ASK, *PAIR[other]]).status_code == 200
    assert [request.refused for request in model.received] == [True, False, False]


def test_a_refusal_that_was_not_expected_fails_the_test(tmp_path):
    world = World(tmp_path)
    post(world.model, "codex", [ASK, call()])
    with pytest.raises(AssertionError, match="No tool output found"):
        world.close()
