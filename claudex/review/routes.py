"""The routes of a chat's change. What answers one is imported when it is first asked."""

from claudex.review import commands as r
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response

_CHAT = "/api/chats/{chatId}"


async def _changes(call: Call) -> Response:
    from claudex.review import change

    asked = await call.command(r.GetChanges)
    return json_response(await change.describe(call.gateway.services, asked))


ROUTES = (Route("GET", _CHAT + "/changes", _changes),)
