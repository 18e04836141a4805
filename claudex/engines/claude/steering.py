"""Messages for a running turn, on their way into Claude Code.

A message that the CLI holds when its answer ends becomes a prompt of its own. So each is kept here
until the CLI says that it is about to call the model again, and waits for our answer.
"""

import uuid

from claudex.engines.claude import frames as f
from claudex.protocol import machine as m
from claudex.protocol.reply import Reply


class Steers:
    def __init__(self, reply: Reply) -> None:
        self.sent: dict[str, str] = {}  # The ids of those that the CLI has not yet taken, by frame.
        self.queued: set[str] = set()  # Of those frames, the ones that it has not begun on.
        self._held: list[m.Steering] = []
        self._reply = reply

    def hold(self, steer: m.Steering) -> None:
        self._held.append(steer)

    def hand_over(self) -> list[m.Write]:
        writes = []
        while self._held and not self._reply.stopping:
            steer = self._held.pop(0)
            key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{steer.turn_id}/{steer.steer_id}"))
            self.sent[key] = steer.steer_id
            self.queued.add(key)
            writes.append(f.user(key, f.blocks([steer.text]), query=True))
        return writes

    def echoed(self, frame: f.User) -> None:
        """Only this proves that it is taken: one that the user's hook blocks is `started` too."""
        self._reply.steered(self.sent.pop(frame.uuid), taken=True)

    def follow(self, frame: f.Lifecycle) -> None:
        if frame.state != "queued":
            self.queued.discard(frame.command_uuid)
        if frame.command_uuid in self.sent and frame.state not in ("queued", "started"):
            self._reply.steered(self.sent.pop(frame.command_uuid), taken=False)
