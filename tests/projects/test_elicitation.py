"""An MCP server's question, on both real engines."""

import json
import os
import pty
import re
import subprocess

import pytest

from tests.support import toolkits, tools
from tests.support.model import Step
from tests.support.toolkits import FORM, SERVER
from tests.support.world import CLAUDEX


@pytest.fixture(autouse=True)
def own_server(world, provider):
    toolkits.servers(world, provider, {"diner": SERVER})


def answer_heard(model):
    result = tools.last_result(model.last).replace('\\"', '"')
    return json.JSONDecoder().raw_decode(result.partition("ANSWER ")[2])[0]


def test_a_form_is_answered_in_its_types_declined_or_stopped(live, model, project, provider):
    def asking(request, access="full"):
        model.on("book", tools.mcp(provider, "diner", "book", request=request))
        return live.sending("book", provider, project=str(project), access=access)

    with asking(FORM) as stream:
        asked = stream.approval()
        assert (asked["form"]["server"], asked["detail"]) == ("diner", FORM["message"])
        answers = {"guests": ["9"], "name": ["12"], "outside": ["true"], "sides": ["kale"]}
        refused = live.answer(asked, "allow", answers=answers)
        assert (refused.status_code, "1 … 8" in refused.text) == (400, True)
        live.answer(asked, "allow", answers=answers | {"guests": ["2"], "tip": ["1.5"]})
        stream.finish()
    content = {"guests": 2, "name": "12", "outside": True, "sides": ["kale"], "tip": 1.5}
    assert answer_heard(model) == {"action": "accept", "content": content}

    with asking(
        {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}, "ask"
    ) as stream:
        leave = stream.approval()
        assert leave["kind"] == "tool"
        live.answer(leave, "allow")
        asked = stream.approval()
        assert asked["rule"] is None
        live.answer(asked, "deny")
        stream.finish()
    assert answer_heard(model) == {"action": "decline"}

    address = f"{model.url}/sign-in"
    with asking(
        {"mode": "url", "message": "Sign in", "url": address, "elicitationId": "1"}
    ) as stream:
        asked = stream.approval()
        assert asked["form"]["url"] == address
        live.answer(asked, "allow")
        stream.finish()
    assert answer_heard(model)["action"] == "accept"

    with asking(FORM) as stream:
        asked = stream.approval()
        live.interrupt()
        assert stream.finish().status == "interrupted"
    assert live.answer(asked, "deny").status_code == 409
    assert live.say("next", provider).text.endswith("next")


def test_ask_fills_in_a_form(world, model, project, provider):
    book = tools.mcp(provider, "diner", "book", request=FORM)
    model.on("", book, book, Step("Done."))
    keyboard, terminal = pty.openpty()
    argv = [*CLAUDEX, "ask", "--live", "--engine", provider, "--project", ".", "--access", "full"]
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*argv, "go"], env=world.env, cwd=project, **pipes) as ask:
        shown = b""
        for number, line in enumerate(
            ["n", "y", "two", "2", "", "李", "", "cellar", "1, 2", ""], 1
        ):
            while len(re.findall(rb"\): ", shown)) < number:
                shown += (more := ask.stderr.read1())
                assert more, shown
            os.write(keyboard, f"{line}\n".encode())
        assert (ask.communicate(timeout=60)[0], ask.returncode) == (b"Done.\n", 0)
    os.close(keyboard)
    os.close(terminal)
    assert "“Name” needs an answer." in shown.decode()
    assert "decline" in tools.last_result(model.received[-2])
    content = answer_heard(model)["content"]
    assert content == {
        "guests": 2,
        "name": "李",
        "outside": False,
        "room": "r2",
        "sides": ["rice", "kale"],
    }
