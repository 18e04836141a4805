"""The routes of a chat's change. What answers one is imported when it is first asked."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from claudex.actors.chat.series import BeginSeries
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.review import commands as r
from claudex.web.handlers import Call, Route, events_of
from claudex.web.http import Response, json_response

C = TypeVar("C", bound=c.ChatCommand)

_CHAT = "/api/chats/{chatId}"


async def _changes(call: Call) -> Response:
    from claudex.review import change

    asked = await call.command(r.GetChanges)
    return json_response(await change.describe(call.gateway.services, asked))


async def _review(call: Call) -> Response:
    from claudex.review import loop, opinion

    gateway = call.gateway
    asked: r.Review = await call.command(r.Review)
    start = partial(gateway.chats.ask, asked.chat_id)
    if not (asked.rounds or asked.write):
        return await events_of(partial(start, await opinion.for_review(gateway.services, asked)))
    rounds = loop.Loop(gateway.services, asked)
    write = asked.write and gateway.parse(asked.write | {"chatId": asked.chat_id}, c.Send)
    return await events_of(
        partial(start, BeginSeries(await rounds.first(write or None), rounds.follow))
    )


async def _comments(call: Call) -> Response:
    from claudex.review import opinion

    send = await opinion.for_comments(call.gateway.services, await call.command(r.SendComments))
    return await events_of(partial(call.gateway.perform, send))


async def _draft(call: Call) -> Response:
    from claudex.review import commit

    return await _alone(call, r.DraftMessage, commit.draft)


async def _commit(call: Call) -> Response:
    from claudex.review import commit

    return await _alone(call, r.Commit, commit.commit)


async def _merge(call: Call) -> Response:
    from claudex.review import merge

    return await _alone(call, r.Merge, merge.merge)


async def _push(call: Call) -> Response:
    from claudex.review import publish

    return await _alone(call, r.Push, publish.push)


async def _pull_request(call: Call) -> Response:
    from claudex.review import publish

    return await _alone(call, r.OpenPullRequest, publish.open_pull_request)


async def _alone(
    call: Call, kind: type[C], step: Callable[[Services, C], Awaitable[object]]
) -> Response:
    """No turn runs meanwhile, and Stop ends it."""
    asked: C = await call.command(kind)
    async with call.gateway.chats.exclusive(asked.chat_id):
        return json_response(await step(call.gateway.services, asked))


ROUTES = (
    Route("GET", _CHAT + "/changes", _changes),
    Route("POST", _CHAT + "/comments", _comments),
    Route("POST", _CHAT + "/review", _review),
    Route("POST", _CHAT + "/commit/message", _draft),
    Route("POST", _CHAT + "/commit", _commit),
    Route("POST", _CHAT + "/merge", _merge),
    Route("POST", _CHAT + "/push", _push),
    Route("POST", _CHAT + "/pull-request", _pull_request),
)
