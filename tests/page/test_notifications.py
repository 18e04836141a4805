"""The installable app and its service worker, in Chromium.

A browser's own push service is out of a test's reach. So its subscription is one of the double's,
and what the double decrypts is handed to the worker through the DevTools protocol.
"""

import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.inbox.services import push_service
from tests.inbox.test_push import endpoints
from tests.page.browser import PHONE, launch

__all__ = ["push_service"]

SUBSCRIBE = """
const kept = () => {
  const fields = JSON.parse(localStorage.subscription ?? "null");
  const unsubscribe = async () => delete localStorage.subscription;
  return fields && { endpoint: fields.endpoint, toJSON: () => fields, unsubscribe };
};
PushManager.prototype.getSubscription = async () => kept();
PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
  localStorage.subscription = JSON.stringify(await subscribeAtDouble(applicationServerKey));
  return kept();
};
"""
SHOWN = "async () => (await registration.getNotifications()).map((n) => [n.title, n.body])"
# Chromium forgets a notification if it is asked for its list while that one is being shown.
WATCH = """() => {
  const handle = onpush;
  self.handled = new Promise((waitUntil) => {
    onpush = ({ data }) => (onpush = handle)({ data, waitUntil });
  });
}"""
TAP = """async () => {
  WindowClient.prototype.focus = async () => {}; // Only a real tap may move the focus.
  const [notification] = await registration.getNotifications();
  await new Promise((waitUntil) => onnotificationclick({ notification, waitUntil }));
}"""


@pytest.fixture(scope="module")
def browser(browser):
    with launch(browser.browser_type, whole=True) as whole:
        yield whole


def stand_in(tab, service):
    """Gives the list of the subscriptions that this profile makes."""
    made = []

    def subscribe(key):
        made.append(service.subscribe(key))
        return made[-1].subscription

    tab.page.context.expose_function("subscribeAtDouble", subscribe)
    tab.page.context.add_init_script(SUBSCRIBE)
    return made


def hand_to_worker(tab, server, message):
    devtools, found = tab.page.context.new_cdp_session(tab.page), []
    devtools.on(
        "ServiceWorker.workerRegistrationUpdated", lambda news: found.extend(news["registrations"])
    )
    devtools.send("ServiceWorker.enable")
    which = {"origin": server.url, "registrationId": tab.until(lambda: found)[0]["registrationId"]}
    (worker,) = tab.page.context.service_workers
    worker.evaluate(WATCH)
    devtools.send("ServiceWorker.deliverPushMessage", which | {"data": json.dumps(message)})
    worker.evaluate("handled")
    return worker


def test_it_can_be_installed(tab, demo):
    devtools = tab.visit(demo).page.context.new_cdp_session(tab.page)
    manifest = devtools.send("Page.getAppManifest")
    assert manifest["errors"] == []
    for icon in json.loads(manifest["data"])["icons"]:
        with Image.open(io.BytesIO(demo.http.get(f"/static/{icon['src']}").content)) as image:
            assert f"{image.width}x{image.height}" == icon["sizes"]
    errors = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}


def test_a_push_comes_only_for_a_chat_out_of_sight_and_a_tap_opens_it(push_service, new_tab, demo):
    tab = new_tab(viewport=PHONE, locale="ja", permissions=["notifications"])
    made = stand_in(tab, push_service)
    tab.visit(demo).say("watched")
    tab.page.locator("#open-sidebar").click()
    tab.press("設定")
    tab.dialog.get_by_role("switch", name="通知").check()
    tab.press("テストを送信")
    expect(tab.dialog).to_contain_text("127.0.0.1 に送信しました。")
    tab.audit()
    tab.press("閉じる")
    second = new_tab(beside=tab).visit(demo, tab.chat_id)
    second.say("watched again")
    second.page.close()

    demo.say("elsewhere", chat="far")
    (browser,) = made
    _, message = tab.until(lambda: len(browser.messages) > 1 and browser.messages)
    assert message["body"].startswith("Claude · 完了\n")
    worker = hand_to_worker(tab, demo, message)
    assert worker.evaluate(SHOWN) == [["elsewhere", message["body"]]]
    worker.evaluate(TAP)
    expect(tab.prompts).to_have_text(["elsewhere"])
    tab.until(lambda: demo.get("/api/inbox")["items"] == [])

    demo.say("seen on another device", chat="other")
    hand_to_worker(tab, demo, tab.until(lambda: browser.messages[2:])[0])
    assert [title for title, _ in worker.evaluate(SHOWN)] == ["seen on another device"]
    demo.post("/api/inbox/seen")
    tab.until(lambda: not worker.evaluate(SHOWN))


def test_an_expired_subscription_is_renewed_and_the_switch_ends_it(push_service, new_tab, demo):
    tab = new_tab(permissions=["notifications"])
    made = stand_in(tab, push_service)
    tab.visit(demo).press("Settings")
    tab.dialog.get_by_role("switch", name="Notify me").check()
    expect(tab.dialog).to_contain_text("Push is on")
    made[0].expired = True
    tab.press("Send a test")
    expect(tab.dialog).to_contain_text("answered with status 410")
    tab.page.reload()
    tab.until(lambda: made[1:] and endpoints(demo) == [made[1].subscription["endpoint"]])
    tab.press("Settings")
    tab.dialog.get_by_role("switch", name="Notify me").uncheck()
    tab.until(lambda: endpoints(demo) == [])
