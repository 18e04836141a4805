"""Web Push, from a real server to a push service that decrypts it."""

import stat

import pytest

from claudex.notifications import note, web_push
from claudex.notifications.commands import Subscribe
from claudex.notifications.subscriptions import KEPT_OF_A_HOLDER
from claudex.protocol.commands import parse
from claudex.protocol.inbox import InboxItem
from tests.support import tools
from tests.support.api import Api
from tests.support.model import Step
from tests.support.world import eventually

SUBSCRIPTIONS = "/api/push/subscriptions"


def subscribe(client, service, **more):
    browser = service.subscribe(client.get("/api/push")["publicKey"])
    client.post(SUBSCRIPTIONS, **browser.subscription | more)
    return browser


def endpoints(client):
    return [each["endpoint"] for each in client.get("/api/push")["subscriptions"]]


def pair(server):
    device = server.post("/api/devices", code=server.post("/api/pairings")["code"], name="Phone")
    return device["deviceId"], Api(server.url, device["token"])


def test_an_approval_and_an_end_reach_each_browser_in_its_language(
    push_service, live, model, project
):
    live.say("Before anyone subscribed", chat="old")
    desk = subscribe(live, push_service)
    phone = subscribe(live, push_service, headings={"finished": "完了"})
    model.on("Tidy", tools.run("claude", "touch made"), Step("片付けました。"))
    with live.sending("Tidy up", project=str(project)) as stream:
        approval = stream.approval()
        body = "Claude · Needs your approval\ntouch made"
        assert desk.wait_for(1) == [{"title": "Tidy up", "body": body, "path": "/chat/c"}]
        live.answer(approval, "allow")
        stream.finish()
    assert desk.wait_for(2)[1]["body"] == "Claude · Finished\n片付けました。"
    assert phone.wait_for(2)[1]["body"] == "Claude · 完了\n片付けました。"
    assert not any("Tidy" in f"{request[1]}{request[2]}" for request in push_service.requests)


def test_subscriptions_outlast_a_restart_and_end_with_their_token_or_at_the_service(
    push_service, world, demo
):
    device_id, device = pair(demo)
    kept, expired = subscribe(demo, push_service), subscribe(demo, push_service)
    revoked = subscribe(device, push_service)
    assert endpoints(device) == [revoked.subscription["endpoint"]]
    assert stat.S_IMODE((world.data / "push.json").stat().st_mode) == 0o600
    demo.http.delete(f"/api/devices/{device_id}")
    assert revoked.subscription["endpoint"] not in (world.data / "push.json").read_text()
    expired.expired = True
    demo.close()

    server = world.serve()
    server.say("Hello")
    assert kept.wait_for(1)[0]["title"] == "Hello"
    eventually(lambda: endpoints(server) == [kept.subscription["endpoint"]])
    assert (len(push_service.requests), revoked.messages) == (2, [])
    assert expired.subscription["endpoint"].rpartition("/")[2] not in server.close()

    world.env["CLAUDEX_TOKEN"] = "another"
    assert world.serve().post("/api/push/test") == {"trials": []}


def test_a_test_names_the_services_complaint_and_a_refusal_drops_nothing(push_service, demo):
    browser = subscribe(demo, push_service)
    push_service.failures = [(429, {"errno": 201}, {}), (301, {}, {"location": "/elsewhere"})]
    browser.server_key, key = "another", browser.server_key
    for words in ("status 429", "status 301", "VapidPkHashMismatch"):
        (trial,) = demo.post("/api/push/test")["trials"]
        assert words in trial["problem"]["message"]
    browser.server_key = key
    assert demo.post("/api/push/test")["trials"][0]["problem"] is None
    assert browser.messages == [{"title": "Claudex", "body": "This is a test.", "path": "/inbox"}]
    assert len({headers["authorization"] for _, headers, _ in push_service.requests}) <= 2
    demo.http.delete(f"{SUBSCRIPTIONS}/{trial['subscriptionId']}")
    assert endpoints(demo) == []


def test_a_bad_subscription_is_refused_and_too_many_push_the_oldest_out(push_service, demo):
    first = subscribe(demo, push_service)
    good, keys = first.subscription, first.subscription["keys"]
    for bad in (
        {"endpoint": "file:///push"},
        {"endpoint": good["endpoint"] + "\r\nx: y"},
        {"keys": keys | {"auth": "AAAA"}},
        {"keys": keys | {"p256dh": "B" * 87}},
        {"keys": {}},
    ):
        assert demo.http.post(SUBSCRIPTIONS, json=good | bad).status_code == 400
    subscribe(demo, push_service, expirationTime=1)
    demo.post(SUBSCRIPTIONS, **good)
    assert endpoints(demo) == [good["endpoint"]]
    later = [subscribe(demo, push_service) for _ in range(KEPT_OF_A_HOLDER)]
    assert endpoints(demo) == [browser.subscription["endpoint"] for browser in later]


def test_a_damaged_file_is_reported_and_made_anew(push_service, world):
    world.data.mkdir()
    (world.data / "push.json").write_text('{"privateKey": "-----')
    server = world.serve()
    subscribe(server, push_service)
    assert server.post("/api/push/test")["trials"][0]["problem"] is None
    assert "push.json cannot be read" in server.close()


@pytest.mark.parametrize("letter", ["\x01", "😀", '"'])
def test_the_longest_note_fits(push_service, letter):
    key = web_push.new_private_key()
    browser = push_service.subscribe(web_push.public_key(key))
    fields = browser.subscription | {"headings": {"finished": letter * 60}}
    item = InboxItem("i", "finished", 0, "claude", letter * 200, letter * 300, "c" * 64)
    post = web_push.post_for(note.of_item(item, letter * 60), parse(fields, Subscribe), key)
    path = post.url.removeprefix(push_service.url)
    assert push_service.answer(path, post.headers, post.body)[0] == 201
    assert browser.messages[0]["title"] == letter * 59 + "…"
