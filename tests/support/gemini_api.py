"""The Gemini API's generateContent, as far as Gemini CLI needs it."""

import re

from tests.support import gemini_rules
from tests.support.entries import Call, Result, Said
from tests.support.notes import spoken

PROVIDER = "gemini"
RULES = gemini_rules
DAILY_QUOTA = [
    {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
    }
]
CODE_ASSIST = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "made-up"}
_ROUTE = re.compile(r"/models/([^/:]+):(streamG|g)enerateContent")
_ERRORS = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
_USAGE = {"promptTokenCount": 150, "cachedContentTokenCount": 50, "candidatesTokenCount": 20}


def fields_of(path):
    """What other APIs have in the body. Empty if the path is not this API's."""
    found = _ROUTE.search(path)
    return {"model": found[1], "stream": found[2] == "streamG"} if found else {}


def _parts(body):
    for content in body["contents"]:
        parts = (part for part in content["parts"] if not part.get("thought"))
        own = [part for part in parts if not part.get("text", "").startswith("<session_context>")]
        yield "assistant" if content["role"] == "model" else "user", own


def dialogue(body):
    said = ((role, [p["text"] for p in parts if "text" in p]) for role, parts in _parts(body))
    return [turn for role, texts in said for turn in spoken(role, texts)]


def entries(body):
    found = []
    for role, parts in _parts(body):
        for part in parts:
            match part:
                case {"text": text}:
                    found.append(Said(role, text))
                case {"functionCall": call}:
                    found.append(Call(call.get("id", ""), call["name"], call["args"]))
                case {"functionResponse": {"response": response} as result}:
                    text = response.get("error", response.get("output", ""))
                    found.append(Result(result.get("id", ""), text, "error" in response))
    return found


def error(step):
    status = _ERRORS.get(step.status, "INTERNAL")
    return {"error": {"code": step.status, "status": status, "message": "scripted", **step.error}}


def _calls(step, number):
    calls = (
        {"id": f"call_{number}_{index}", "name": name, "args": arguments}
        for index, (name, arguments) in enumerate(step.tools)
    )
    return [{"functionCall": call, "thoughtSignature": "c2lnbmVk"} for call in calls]


def _response(body, parts, *, last=False):
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
    response = {"candidates": [candidate | ({"finishReason": "STOP"} if last else {})]}
    return response | {"modelVersion": body["model"]} | ({"usageMetadata": _USAGE} if last else {})


def whole(step, body, number):
    text = [] if step.text is None else [{"text": "".join(step.deltas)}]
    return _response(body, text + _calls(step, number), last=True)


def events(step, body, number):
    """Each event, and whether it is a text delta."""
    if step.thinking:
        yield _response(body, [{"text": step.thinking, "thought": True}]), False
    for text in () if step.text is None else step.deltas:
        yield _response(body, [{"text": text}]), True
    yield _response(body, _calls(step, number) or [{"text": ""}], last=True), False
