"""CLAUDEX_NOTIFY_URL, from a real server to ntfy and to a plain webhook."""

import json

import pytest

from claudex.protocol.failures import Refusal
from claudex.settings import load
from tests.inbox.test_push import subscribe
from tests.support import builds, tools
from tests.support.model import Step
from tests.support.world import eventually

PUBLIC = "https://desk.example.com"


def test_by_default_a_webhook_gets_no_words_of_the_conversation(hook, live, model, project):
    model.on(
        "quince",
        tools.run("claude", "touch quince"),
        Step(status=401, error={"message": "quince"}, times=9),
    )
    with live.sending("quince", project=str(project)) as stream:
        approval = stream.approval()
        eventually(lambda: hook.requests)
        live.answer(approval, "allow")
        stream.finish()
    eventually(lambda: len(hook.requests) == 2)
    asked, ended = (json.loads(body) for _, _, body in hook.requests)
    assert (asked["kind"], asked["message"]) == ("approval", "Claude · Needs your approval")
    assert (asked["chatId"], asked["approvalId"]) == ("c", approval["approvalId"])
    assert (ended["kind"], ended["turnId"], ended["url"]) == ("failed", stream.turn_id, None)
    for path, headers, body in hook.requests:
        assert (path, headers["content-type"]) == ("/hooks/s3cret?key=k3y", "application/json")
        assert not any(word in f"{headers}{body}" for word in ("quince", "project", live.token))


def test_ntfy_shows_the_words_if_asked_and_a_tap_opens_the_place(ntfy, world):
    world.env |= {"CLAUDEX_NOTIFY_WORDS": "on", "CLAUDEX_PUBLIC_URL": PUBLIC}
    server, title = world.serve(), "菜单 {{.kind}} <!channel>"
    build = builds.Build(world, server, template="static", name=title)
    build.do("A menu")
    (shown,) = eventually(lambda: ntfy.published)
    assert (shown["title"], shown["click"]) == (title, f"{PUBLIC}/build/{build.id}")
    assert shown["message"].startswith("Claude · Finished\nI set up the page")
    assert "&lt;!channel&gt;" in json.loads(ntfy.requests[0][2])["text"]
    ntfy.bucket = 0
    (trial,) = server.post("/api/push/test")["trials"]
    assert "too many requests" in trial["problem"]["message"]


def test_a_dead_endpoint_delays_no_turn_no_other_endpoint_and_no_stop(hook, push_service, demo):
    hook.hanging = True
    browser = subscribe(demo, push_service)
    demo.say("one", chat="a")
    eventually(lambda: hook.requests)
    assert demo.say("two", chat="b").status == "completed"
    assert [message["title"] for message in browser.wait_for(2)] == ["one", "two"]
    demo.close()
    assert demo.process.returncode == 0
    assert len(hook.requests) == 1  # It was still waiting for its first answer.


def test_a_failure_is_logged_without_the_secret_address(hook, demo):
    hook.failures = [(404, {"error": "Cannot POST /hooks/s3cret?key=k3y"}, {})]
    demo.say("one")
    eventually(lambda: "127.0.0.1 answered with status 404" in demo.log.read_text())
    assert not any(secret in demo.log.read_text() for secret in ("s3cret", "k3y"))
    hook.close()
    assert demo.post("/api/push/test")["trials"][0]["problem"]["kind"] == "unreachable"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CLAUDEX_NOTIFY_URL", "ntfy.example.com/topic"),
        ("CLAUDEX_NOTIFY_URL", "https://example.com/two words"),
        ("CLAUDEX_NOTIFY_URL", "https://example.com:port/"),
        ("CLAUDEX_NOTIFY_WORDS", "maybe"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, name, value):
    (tmp_path / "env").write_text(f"{name}={value}\n")
    with pytest.raises(Refusal, match=name):
        load({}, env_file=tmp_path / "env")
