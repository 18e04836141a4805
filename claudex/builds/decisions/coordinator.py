"""The Coordinator turns what people say into plan items. It never writes code."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from claudex.builds.commands import Detail, Title
from claudex.builds.decisions import brief, plan, small_talk
from claudex.builds.records import Build, PromptUsed, Said, Template
from claudex.protocol.records import Failure, Message, Provider, Record
from claudex.protocol.text import headline
from claudex.protocol.turns import Usage

_RECENT = 12

# Not in the prompt's file, because a user's own prompt takes the place of that.
_ON_SPEECH = """A request marked `spoken` is a machine's transcript of people talking in a room, \
mostly to each other. It does not say who spoke, and has misheard words: read for what was meant, \
and do not rely on the spelling of a name. Plan only what they want of the page. Small talk, \
stray words and ideas that they dropped add no item and leave `intent` as it is; if there is \
nothing else, `add` is empty and `reply` is a few words, with no question."""


class NewItem(Record, frozen=True):
    title: Title
    detail: Detail


class Decision(Record, frozen=True):
    intent: Detail
    name: str
    template: Template | None
    add: Annotated[list[NewItem], msgspec.Meta(max_length=20)]
    drop: list[str]
    reply: Detail


class CoordinatorResult(Message, frozen=True):
    """The answer to the requests `message_ids`: a decision, or why there is none."""

    message_ids: tuple[str, ...]
    provider: Provider
    decision: Decision | None = None
    error: Failure | None = None
    usage: Usage | None = None
    prompt: PromptUsed | None = None


def _object(**properties: Any) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


# Spelt out, because the services take neither a root `$ref` nor an optional field.
_STRING = {"type": "string"}
SCHEMA = _object(
    intent=_STRING,
    name=_STRING,
    template={"type": ["string", "null"], "enum": ["react", "static", None]},
    add={"type": "array", "items": _object(title=_STRING, detail=_STRING)},
    drop={"type": "array", "items": _STRING},
    reply=_STRING,
)


def prompt(instructions: str, build: Build, templates: Sequence[Template]) -> str:
    """The state goes as JSON, so that nothing that anyone said can pass for an instruction."""
    earlier = [line for line in build.messages if line.status == "handled" and line.text]
    state = {
        "intent": build.intent,
        "template": build.template,
        "availableTemplates": templates,
        "plan": [
            {"id": item.item_id, "title": item.title, "detail": item.detail, "status": item.status}
            for item in build.items
            if not item.undoes
        ],
        "conversation": [
            {"speaker": line.speaker or line.role, "text": headline(line.text, 600)}
            for line in earlier[-_RECENT:]
        ],
        "newRequests": [_request(line) for line in build.pending_requests],
    }
    if any(line.spoken for line in build.pending_requests):
        instructions += f"\n\n{_ON_SPEECH}"
    return f"{instructions}\n\n{json.dumps(state, indent=1, ensure_ascii=False)}"


def _request(line: Said) -> dict[str, Any]:
    request: dict[str, Any] = {"speaker": line.speaker or "user", "text": line.text}
    if target := line.target:
        request["pointedAt"] = {"tag": target.tag, "text": headline(target.text, 300)}
    return {**request, "spoken": True} if line.spoken else request


def parse(answer: str, build: Build, templates: Sequence[Template]) -> Decision:
    """Not every engine validates. Raises a ValueError that the model can be shown."""
    try:
        decision = msgspec.json.decode(answer, type=Decision)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error
    if unknown := set(decision.drop) - {item.item_id for item in build.items}:
        raise ValueError(f"`drop` names items that are not in the plan: {sorted(unknown)}")
    if not build.template and decision.add and decision.template not in templates:
        raise ValueError(f"`template` must be one of {list(templates)}")
    return decision


def scripted(build: Build) -> Decision:
    """The demo's Coordinator: an item for each part of a request, or each wish that was spoken."""
    wishes = [
        wish
        for line in build.pending_requests
        for wish in (small_talk.spoken if line.spoken else small_talk.typed)(line.text)
    ]
    titles = [headline(wish[0].upper() + wish[1:], 200) for wish in wishes][:20]
    reply = small_talk.reply(" ".join(line.text for line in build.pending_requests), titles)
    items = [NewItem(title, "") for title in titles]
    return Decision(
        headline(" ".join([build.intent, *(f"{title}." for title in titles)]), 2000),
        "",
        "static",
        items,
        [],
        reply,
    )


def apply(build: Build, result: CoordinatorResult, now: float) -> Build:
    """A request that was not understood is kept, marked as failed, for Continue to ask again."""
    decision = result.decision
    answered = (
        replace(line, status="handled" if decision else "failed", error=result.error)
        if line.message_id in result.message_ids
        else line
        for line in build.messages
    )
    build = replace(build, messages=tuple(answered))
    if decision or result.usage:
        source: dict[str, object] = {
            "provider": result.provider,
            "usage": result.usage,
            "prompt": result.prompt,
        }
        source["intent"] = decision and decision.intent
        build = plan.add_message(
            build, now, "coordinator", decision.reply if decision else "", **source
        )
    if not decision:
        return build
    build = replace(build, intent=decision.intent, name=build.name or headline(decision.name, 60))
    if decision.add:
        build = replace(build, template=build.template or decision.template)
    # An item may have been started while the Coordinator was thinking.
    dropped = [item.item_id for item in build.pending_items if item.item_id in decision.drop]
    build = plan.set_status(build, dropped, "cancelled")
    asked = (line for line in build.messages if line.message_id in result.message_ids)
    targets = tuple(line.target for line in asked if line.target)
    for item in decision.add:
        fields = {"added_at": len(build.messages) - 1, "targets": targets}
        build = plan.add_item(build, item.title, item.detail, None, **fields)
    return brief.after_answer(build, result.message_ids)
