"""The routes of build mode."""

from functools import partial

from claudex.builds import commands as c
from claudex.builds.pictures import storage
from claudex.builds.supervisor import Builds
from claudex.protocol.commands import Command, parse
from claudex.protocol.failures import Refusal
from claudex.web.handlers import Call, Handler, Route
from claudex.web.http import Response, json_response
from claudex.web.preview_relay import ENTRANCE
from claudex.web.routes import page

_BUILD = "/api/builds/{buildId}"
_EXPORTS = {"zip": ("application/zip", "zip"), "git": ("application/x-git-bundle", "bundle")}


async def _export(builds: Builds, call: Call) -> Response:
    command: c.ExportBuild = await call.command(c.ExportBuild)
    media_type, suffix = _EXPORTS[command.format]
    disposition = f'attachment; filename="build-{command.build_id}.{suffix}"'
    data = await builds.ask(command)
    return Response(data, media_type, headers={"content-disposition": disposition})


async def _upload(builds: Builds, call: Call) -> Response:
    data = await call.read_body(storage.MAX_BYTES, storage.too_large())
    command = parse(
        call.request.query | call.params | {"data": data}, c.UploadPicture, strict=False
    )
    return json_response(await builds.ask(command))


async def _picture(builds: Builds, call: Call) -> Response:
    return Response(await builds.ask(await call.command(c.GetPicture)), "image/webp")


async def _ticket(call: Call) -> Response:
    command: c.EnterPreview = await call.command(c.EnterPreview)
    previews, origin = call.gateway.services.previews, call.reach.preview_url
    if not previews.is_served(command.url):
        raise Refusal("not_found", "That preview has stopped. Open the build again.")
    if not origin:
        return json_response({"url": None})
    ticket = previews.issue_ticket(command.url, call.device_id)
    return json_response({"url": f"{origin}{ENTRANCE}?ticket={ticket}"})


def routes(builds: Builds) -> tuple[Route, ...]:
    def performs(kind: type[c.BuildCommand]) -> Handler:
        async def handler(call: Call) -> Response:
            return json_response(await builds.ask(await call.command(kind)))

        return handler

    async def create(call: Call) -> Response:
        return json_response(await builds.create(await call.command(c.CreateBuild)))

    async def listing(call: Call) -> Response:
        await call.command(c.ListBuilds)
        return json_response(await builds.listing())

    async def netlify_token(call: Call) -> Response:
        await call.command(Command)
        return json_response(await builds.netlify_token(forget=call.request.method == "DELETE"))

    return (
        Route("GET", "/builds", page, open=True),
        Route("GET", "/build/{buildId}", page, open=True),
        Route("POST", "/api/builds", create),
        Route("GET", "/api/builds", listing),
        Route("POST", "/api/preview-tickets", _ticket),
        Route("GET", _BUILD, performs(c.GetBuild)),
        Route("PATCH", _BUILD, performs(c.ChangeBuild)),
        Route("DELETE", _BUILD, performs(c.DeleteBuild)),
        Route("POST", _BUILD + "/requests", performs(c.Say)),
        Route("POST", _BUILD + "/items", performs(c.AddItem)),
        Route("PATCH", _BUILD + "/items/{itemId}", performs(c.ChangeItem)),
        Route("POST", _BUILD + "/items/{itemId}/hold", performs(c.HoldItem)),
        Route("POST", _BUILD + "/items/{itemId}/undo", performs(c.UndoItem)),
        Route("POST", _BUILD + "/wording", performs(c.Reword)),
        Route("POST", _BUILD + "/stop", performs(c.StopBuild)),
        Route("POST", _BUILD + "/continue", performs(c.ContinueBuild)),
        Route("POST", _BUILD + "/checkpoints/{commit}/view", performs(c.ViewCheckpoint)),
        Route("POST", _BUILD + "/checkpoints/{commit}/restore", performs(c.Restore)),
        Route("GET", _BUILD + "/export", partial(_export, builds)),
        Route("POST", _BUILD + "/publish", performs(c.PublishBuild)),
        Route("GET", "/api/netlify/token", netlify_token),
        Route("DELETE", "/api/netlify/token", netlify_token),
        Route("POST", _BUILD + "/pictures", partial(_upload, builds)),
        Route("POST", _BUILD + "/pictures/save", performs(c.SavePictures)),
        Route("GET", _BUILD + "/pictures/{pictureId}", partial(_picture, builds)),
        Route("DELETE", _BUILD + "/pictures/{pictureId}", performs(c.RemovePicture)),
        Route("PATCH", _BUILD + "/slots/{slotId}", performs(c.ChangeSlot)),
        Route("POST", _BUILD + "/slots/{slotId}/refill", performs(c.RefillSlot)),
    )
