"""Tracks each engine's standby: a session that follows the long plain chat last answered elsewhere.

An engine with a process for each chat takes a long handoff several times slower than its spare
takes a new chat. With a standby, a switch that nothing announced finds the handoff done. It costs a
process, so there is one for each engine at most, and none for an engine that the user has not used.
"""

from claudex.actors.spares import Pick
from claudex.protocol.machine import Job
from claudex.protocol.records import Provider

TURNS = range(8, 200)  # A shorter chat crosses at once. A longer one is too much to plan each turn.


class Standbys:
    def __init__(self) -> None:
        self._picks: dict[Provider, Pick] = {}
        self._chats: dict[Provider, str] = {}

    def saw(self, job: Job) -> None:
        if job.task == "answer" and not job.workspace:
            self._picks[job.provider] = job.model, job.effort
        if job.task != "prepare" and self._chats.get(job.provider) == job.chat_id:
            del self._chats[job.provider]  # Now it is that chat's own.

    def picks(self) -> dict[Provider, Pick]:
        """What the user last chose, for each engine that they have used in a plain chat."""
        return dict(self._picks)

    def forget(self, provider: Provider) -> None:
        self._picks.pop(provider, None)
        self._chats.pop(provider, None)

    def move(self, provider: Provider, chat_id: str) -> str | None:
        """Gives the other chat that had this engine's standby, if one did."""
        before, self._chats[provider] = self._chats.get(provider), chat_id
        return before if before != chat_id else None
