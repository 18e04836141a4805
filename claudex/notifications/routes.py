"""The routes by which a browser asks for Web Push, and its service worker."""

from functools import partial

from claudex.notifications import commands as c
from claudex.notifications.notifier import Notifier
from claudex.notifications.subscriptions import Subscription
from claudex.web.assets import asset
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response


def _shown(subscription: Subscription) -> dict[str, str]:
    endpoint = subscription.browser.endpoint
    return {"subscriptionId": subscription.subscription_id, "endpoint": endpoint}


async def _worker(call: Call) -> Response:
    """At the root, so that its scope is the whole app."""
    response = asset(call.request, "inbox/worker.js")
    response.headers.update({"content-security-policy": "default-src 'none'; img-src 'self'"})
    return response


async def _describe(notifier: Notifier, call: Call) -> Response:
    from claudex.notifications import web_push

    subscriptions = notifier.outbox.subscriptions
    return json_response(
        {
            "publicKey": web_push.public_key(await subscriptions.private_key()),
            "subscriptions": list(map(_shown, subscriptions.of(call.device_id))),
            "webhook": bool(notifier.outbox.settings.url),
        }
    )


async def _subscribe(notifier: Notifier, call: Call) -> Response:
    browser = await call.command(c.Subscribe)
    return json_response(_shown(await notifier.subscribe(call.device_id, browser)))


async def _unsubscribe(notifier: Notifier, call: Call) -> Response:
    command: c.Unsubscribe = await call.command(c.Unsubscribe)
    await notifier.outbox.subscriptions.remove(command.subscription_id)
    return json_response({})


async def _test(notifier: Notifier, call: Call) -> Response:
    await call.command(c.SendTest)
    return json_response({"trials": await notifier.outbox.test(call.device_id)})


def routes(notifier: Notifier) -> tuple[Route, ...]:
    subscriptions = "/api/push/subscriptions"
    return (
        Route("GET", "/sw.js", _worker, open=True),
        Route("GET", "/api/push", partial(_describe, notifier)),
        Route("POST", subscriptions, partial(_subscribe, notifier)),
        Route("DELETE", subscriptions + "/{subscriptionId}", partial(_unsubscribe, notifier)),
        Route("POST", "/api/push/test", partial(_test, notifier)),
    )
