"""Write, review, mend: what follows each turn, for at most so many rounds."""

from msgspec.structs import replace

from claudex.actors import projects
from claudex.actors.services import Services
from claudex.protocol import commands as c
from claudex.protocol.failures import Refusal
from claudex.protocol.opinion import SEVERITIES
from claudex.protocol.parts import Notice
from claudex.protocol.turn_request import TurnRequest
from claudex.protocol.turns import Chat, Turn
from claudex.protocol.workspace import Place
from claudex.review import change, material, opinion, prompts
from claudex.review.commands import Review
from claudex.store import rows

_ENDED = "series_ended"


class Loop:
    """A round is a review and the mending of what it found."""

    def __init__(self, services: Services, asked: Review) -> None:
        self._services = services
        self._asked = asked
        self._rounds = asked.rounds or 1
        self._round = 0
        self._last_brief = ""

    async def first(self, write: c.Send | None) -> c.Send | TurnRequest:
        """Refuses now what would end the loop only after a turn had been spent."""
        found = await self._services.history.ask(rows.find_chat, self._asked.chat_id)
        chat = found or Chat(self._asked.chat_id, "", None, 0, 0)
        chat = await projects.with_choice(chat, write) if write else chat
        if chat.access == "read" or (write and (write.plan or write.compare)):
            raise Refusal("bad_request", "A loop needs one author, with access to change files.")
        if not write:
            return await self._review()
        await change.branch_of(self._services, chat, self._asked.base)
        return write

    async def _review(self) -> TurnRequest:
        request = await opinion.for_review(self._services, self._asked)
        # A mend that changed only what the reviewer was not shown has still changed something.
        if request.expansion == self._last_brief and not request.notice:
            raise Refusal("conflict", "The loop has ended, since the mend changed nothing.")
        self._round, self._last_brief = self._round + 1, request.expansion
        counts = {"round": self._round, "rounds": self._rounds}
        notice = Notice.of("round", "Round {round} of at most {rounds}.", **counts)
        return replace(request, notice=request.notice or notice)

    async def follow(self, turn: Turn) -> TurnRequest | Notice:
        if turn.origin == "review":
            return await self._mend(turn)
        if self._round < self._rounds:
            return await self._review()
        return Notice.of(_ENDED, "That was the loop's last round. This mend is not reviewed.")

    async def _mend(self, review: Turn) -> TurnRequest | Notice:
        if review.prose:
            return Notice.of(_ENDED, "The loop has ended, since the reviewer gave no list.")
        grave = SEVERITIES[: SEVERITIES.index(self._asked.severity) + 1]
        if not (findings := [found for found in review.findings if found.severity in grave]):
            return Notice.of(_ENDED, "The loop has ended, with nothing left to mend.")
        services = self._services
        chat = await services.history.ask(rows.get_chat, self._asked.chat_id)
        author = material.author(services, await material.turns_of(services, chat))
        prompt = prompts.feedback("", (), findings, services.engines.name_of(review.provider))
        return TurnRequest(prompt, (author,), Place.of(chat), "mend")
