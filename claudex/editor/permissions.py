"""An approval or a question, put to the user through the editor's request for permission."""

from collections.abc import Awaitable, Callable

from claudex.editor.rpc import Json
from claudex.protocol.parts import Approval

# Takes fields that replace the tool call's, and the options. Gives the editor's result.
Ask = Callable[[Json, list[Json]], Awaitable[object]]


def needs_the_page(approval: Approval) -> bool:
    """A request for permission can offer only choices."""
    return not all(question.options for question in approval.questions) or bool(
        approval.form and approval.form.url
    )


async def answer(approval: Approval, ask: Ask) -> Json | None:
    """The fields of the API's answer. None if the user gave none, which is not a refusal."""
    if needs_the_page(approval):
        return await _decision(ask, [_option("deny", "Decline", "reject_once")])
    if not approval.questions:
        always = [_option("allowForChat", "Allow for this chat", "allow_always")]
        once, never = _option("allow", "Allow"), _option("deny", "Deny", "reject_once")
        return await _decision(ask, [once, *(always if approval.rule else []), never])
    answers = {}
    for question in approval.questions:
        labels = {str(index): label for index, label in enumerate(question.options)}
        options = [_option(key, label) for key, label in labels.items()]
        options.append(_option("deny", "Decline", "reject_once"))
        chosen = _chosen(await ask({"title": question.text}, options), options)
        if chosen not in labels:
            return {"decision": chosen} if chosen else None
        answers[question.id] = [labels[chosen]]
    return {"decision": "allow", "answers": answers}


async def _decision(ask: Ask, options: list[Json]) -> Json | None:
    chosen = _chosen(await ask({}, options), options)
    return {"decision": chosen} if chosen else None


def _chosen(result: object, options: list[Json]) -> str | None:
    match result:
        case {"outcome": {"outcome": "selected", "optionId": str(chosen)}}:
            return chosen if any(option["optionId"] == chosen for option in options) else None
    return None


def _option(option_id: str, name: str, kind: str = "allow_once") -> Json:
    return {"optionId": option_id, "name": name, "kind": kind}
