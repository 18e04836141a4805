"""The turns of a second opinion: a review, and the prompt that passes findings and comments on."""

from collections.abc import Sequence

from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.content import MAX_REQUEST_BYTES, encoded_size
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Notice
from claudex.protocol.records import Provider
from claudex.protocol.turn_request import Choice, TurnRequest
from claudex.protocol.turns import Attachment, Finding, Turn
from claudex.protocol.workspace import Place
from claudex.review import change, material, prompts
from claudex.review.commands import Review, SendComments
from claudex.store import rows

_MOST_ATTACHMENTS = 20


async def for_review(services: Services, asked: Review) -> TurnRequest:
    chat, branch = await change.locate(services, asked.chat_id, asked.base)
    turns = await material.turns_of(services, chat)
    reviewer = Choice(asked.provider, asked.model, asked.effort)
    room = await material.room(services, reviewer)
    shown = await material.shown(services, chat, branch, room * 2 // 3)
    unseen = [*shown.too_long, *shown.withheld]
    notice = Notice.of(
        "partial_review",
        "The reviewer was given only the names of these, as they are too long "
        "or an engine's settings deny reading them: {files}",
        files=", ".join(unseen),
    )
    return TurnRequest(
        prompts.request(asked.focus),
        (reviewer,),
        Place(chat.project or "", "read"),
        "review",
        expansion=prompts.brief(material.asked(turns), shown, room // 2),
        attachments=_attached(turns, asked.provider, room // 6),
        notice=notice if unseen else None,
    )


async def for_comments(services: Services, asked: SendComments) -> c.Send:
    chat = await services.history.ask(rows.get_chat, asked.chat_id)
    reviewer, findings = "", list[Finding]()
    if asked.turn_id:
        review = await services.history.ask(rows.get_turn, chat.chat_id, asked.turn_id)
        reviewer, findings = services.engines.name_of(review.provider), _chosen(review, asked)
    if not (asked.comments or findings):
        raise Refusal("bad_request", "There are no comments or findings to send.")
    author = material.author(services, await material.turns_of(services, chat))
    if asked.provider not in (None, author.provider):
        author = Choice(asked.provider or "")
    return c.Send(
        chat.chat_id,
        prompts.feedback(asked.message, asked.comments, findings, reviewer),
        author.provider,
        asked.model or author.model,
        asked.effort or (None if asked.model else author.effort),
        asked.request_id,
    )


def _chosen(review: Turn, asked: SendComments) -> list[Finding]:
    if asked.findings is None:
        return list(review.findings)
    if any(index >= len(review.findings) for index in asked.findings):
        raise Refusal("bad_request", "That turn has no such finding.")
    return [review.findings[index] for index in sorted(set(asked.findings))]


def _attached(turns: Sequence[Turn], provider: Provider, room: int) -> tuple[Attachment, ...]:
    """What came with the user's prompts, as far as it fits. The newest have the first claim."""
    files = {f.attachment_id: f for turn in material.by_user(turns) for f in turn.attachments}
    taken: list[Attachment] = []
    for file in reversed(files.values()):
        more = [each.for_engine(provider) for each in (file, *taken)]
        fits = sum(each.tokens for each in more) <= room and encoded_size(more) <= MAX_REQUEST_BYTES
        if fits and len(more) <= _MOST_ATTACHMENTS and file.limits.get(provider) != "refused":
            taken.insert(0, file)
    return tuple(taken)
