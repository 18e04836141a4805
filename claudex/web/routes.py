"""The HTTP routes. Most are a command spelt as a method and a path; all are closed unless open."""

from functools import partial

from claudex import __version__
from claudex.actors import projects
from claudex.protocol import commands as c
from claudex.protocol.content import MAX_ATTACHMENT_BYTES, attachment_too_large
from claudex.protocol.failures import Refusal
from claudex.store.attachments import read_upload
from claudex.web.assets import asset
from claudex.web.handlers import Call, Route, performs, streams
from claudex.web.http import Response, json_response

_CHAT = "/api/chats/{chatId}"


async def _health(call: Call) -> Response:
    return json_response({"mode": call.gateway.mode, "version": __version__})


async def page(call: Call) -> Response:
    return asset(call.request, call.params.get("name", "index.html"), call.reach.preview_url)


async def _upload(call: Call) -> Response:
    if not (name := call.request.query.get("name", "").strip()):
        raise Refusal("bad_request", "Give the file's name as ?name=.")
    data = await call.read_body(MAX_ATTACHMENT_BYTES, attachment_too_large())
    keep = partial(projects.upload, call.gateway.services, name, data)
    return json_response(await call.unless_abandoned(keep))


async def _download(call: Call) -> Response:
    upload = await call.gateway.services.history.browse(read_upload, call.params["attachmentId"])
    return Response(upload.data, upload.attachment.media_type)


ROUTES = (
    Route("GET", "/", page, open=True),
    Route("GET", "/chat/{chatId}", page, open=True),
    Route("GET", "/inbox", page, open=True),
    Route("GET", "/static/{*}", page, open=True),
    Route("GET", "/api/health", _health, open=True),
    Route("POST", "/api/chat", streams(c.Send)),
    Route("GET", "/api/chats", performs(c.ListChats)),
    Route("GET", _CHAT, performs(c.GetChat)),
    Route("PATCH", _CHAT, performs(c.ChangeChat)),
    Route("DELETE", _CHAT, performs(c.DeleteChat)),
    Route("POST", _CHAT + "/prepare", performs(c.Prepare)),
    Route("POST", _CHAT + "/interrupt", performs(c.Interrupt)),
    Route("POST", _CHAT + "/approvals/{approvalId}", performs(c.Answer)),
    Route("POST", _CHAT + "/head", performs(c.MoveHead)),
    Route("POST", _CHAT + "/failover", streams(c.Failover)),
    Route("POST", _CHAT + "/wait", performs(c.WaitForReset)),
    Route("DELETE", _CHAT + "/wait", performs(c.CancelWait)),
    Route("POST", _CHAT + "/compact", streams(c.Compact)),
    Route("POST", _CHAT + "/queue", performs(c.Enqueue)),
    Route("POST", _CHAT + "/queue/resume", performs(c.ResumeQueue)),
    Route("PATCH", _CHAT + "/queue/{queueId}", performs(c.EditQueued)),
    Route("DELETE", _CHAT + "/queue/{queueId}", performs(c.RemoveQueued)),
    Route("POST", _CHAT + "/queue/{queueId}/steer", performs(c.SteerQueued)),
    Route("DELETE", _CHAT + "/background/{commandId}", performs(c.StopBackground)),
    Route("GET", _CHAT + "/turns/{turnId}/diff", performs(c.GetDiff)),
    Route("GET", _CHAT + "/turns/{turnId}/undo", performs(c.PreviewUndo)),
    Route("POST", _CHAT + "/turns/{turnId}/undo", performs(c.Undo)),
    Route("POST", _CHAT + "/turns/{turnId}/redo", performs(c.Redo)),
    Route("GET", _CHAT + "/turns/{turnId}/handoff", performs(c.GetHandoff)),
    Route("GET", _CHAT + "/handoff", performs(c.PreviewHandoff)),
    Route("POST", _CHAT + "/summaries", performs(c.Summarise)),
    Route("PATCH", _CHAT + "/summaries/{summaryId}", performs(c.EditSummary)),
    Route("GET", "/api/engines", performs(c.ListEngines)),
    Route("GET", "/api/engines/{provider}", performs(c.GetEngine)),
    Route("GET", "/api/allowances", performs(c.GetAllowances)),
    Route("GET", "/api/inbox", performs(c.GetInbox)),
    Route("POST", "/api/inbox/seen", performs(c.MarkSeen)),
    Route("POST", "/api/inbox/look", performs(c.Look)),
    Route("GET", "/api/search", performs(c.Search)),
    Route("GET", "/api/folders", performs(c.ListFolders)),
    Route("GET", "/api/project", performs(c.GetProject)),
    Route("POST", "/api/project/trust", performs(c.Trust)),
    Route("GET", "/api/project/files", performs(c.FindFiles)),
    Route("GET", "/api/project/diff", performs(c.GetWorkingDiff)),
    Route("GET", "/api/rules", performs(c.ListRules)),
    Route("DELETE", "/api/rules/{ruleId}", performs(c.RemoveRule)),
    Route("POST", "/api/attachments", _upload),
    Route("GET", "/api/attachments/{attachmentId}", _download),
)
