"""The routes of build mode."""

from functools import partial

from claudex.builds import commands as c
from claudex.builds.pictures import storage
from claudex.builds.supervisor import Builds
from claudex.protocol.commands import parse
from claudex.web.handlers import Call, Handler, Route
from claudex.web.http import Response, json_response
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
    data = await call.connection.read_body(storage.MAX_BYTES, storage.too_large())
    command = parse(call.request.query | call.params | {"data": data}, c.UploadPicture)
    return json_response(await builds.ask(command))


async def _picture(builds: Builds, call: Call) -> Response:
    return Response(await builds.ask(await call.command(c.GetPicture)), "image/webp")


def routes(builds: Builds) -> tuple[Route, ...]:
    def asks(kind: type[c.BuildCommand]) -> Handler:
        async def handler(call: Call) -> Response:
            return json_response(await builds.ask(await call.command(kind)))

        return handler

    async def create(call: Call) -> Response:
        return json_response(await builds.create(await call.command(c.CreateBuild)))

    async def listing(call: Call) -> Response:
        await call.command(c.ListBuilds)
        return json_response(await builds.listing())

    return (
        Route("GET", "/builds", page, open=True),
        Route("GET", "/build/{buildId}", page, open=True),
        Route("POST", "/api/builds", create),
        Route("GET", "/api/builds", listing),
        Route("GET", _BUILD, asks(c.GetBuild)),
        Route("PATCH", _BUILD, asks(c.ChangeBuild)),
        Route("DELETE", _BUILD, asks(c.DeleteBuild)),
        Route("POST", _BUILD + "/requests", asks(c.Say)),
        Route("POST", _BUILD + "/items", asks(c.AddItem)),
        Route("PATCH", _BUILD + "/items/{itemId}", asks(c.ChangeItem)),
        Route("POST", _BUILD + "/stop", asks(c.StopBuild)),
        Route("POST", _BUILD + "/continue", asks(c.ContinueBuild)),
        Route("POST", _BUILD + "/checkpoints/{commit}/view", asks(c.ViewCheckpoint)),
        Route("POST", _BUILD + "/checkpoints/{commit}/restore", asks(c.Restore)),
        Route("GET", _BUILD + "/export", partial(_export, builds)),
        Route("POST", _BUILD + "/pictures", partial(_upload, builds)),
        Route("POST", _BUILD + "/pictures/save", asks(c.SavePictures)),
        Route("GET", _BUILD + "/pictures/{pictureId}", partial(_picture, builds)),
        Route("DELETE", _BUILD + "/pictures/{pictureId}", asks(c.RemovePicture)),
        Route("PATCH", _BUILD + "/slots/{slotId}", asks(c.ChangeSlot)),
        Route("POST", _BUILD + "/slots/{slotId}/refill", asks(c.RefillSlot)),
    )
