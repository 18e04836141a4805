"""The routes that turn speech into text."""

from functools import partial
from typing import get_args

from claudex.protocol.failures import Refusal
from claudex.speech.actor import Describe, Load, SpeechActor, Unload
from claudex.speech.messages import Clip, Language
from claudex.web.handlers import Call, Handler, Route
from claudex.web.http import Response, json_response

MAX_BYTES = 25_000_000

_LANGUAGES: dict[str, Language] = {code: code for code in get_args(Language)}


def _handler(speech: SpeechActor, message: Describe | Load | Unload) -> Handler:
    async def handler(call: Call) -> Response:
        return json_response(await speech.ask(message))

    return handler


async def _transcribe(speech: SpeechActor, call: Call) -> Response:
    code = call.request.query.get("language", "")
    if code and code not in _LANGUAGES:
        raise Refusal("bad_request", "`language` is en, zh or ja. Leave it out to detect any.")
    too_large = Refusal("too_large", "Send at most 25 MB of audio.")
    clip = Clip(await call.read_body(MAX_BYTES, too_large), _LANGUAGES.get(code))
    return json_response(await speech.ask(clip))


def routes(speech: SpeechActor) -> tuple[Route, ...]:
    return (
        Route("GET", "/api/speech", _handler(speech, Describe())),
        Route("POST", "/api/speech", _handler(speech, Load())),
        Route("DELETE", "/api/speech", _handler(speech, Unload())),
        Route("POST", "/api/speech/transcriptions", partial(_transcribe, speech)),
    )
