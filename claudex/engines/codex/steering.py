"""Messages for a running turn, on their way into Codex.

That Codex accepts one only means that it is queued. It is taken when it comes back as an item.
"""

from collections.abc import Callable
from functools import partial

from claudex.engines.codex import frames as f
from claudex.engines.codex.server import Server
from claudex.protocol import machine as m
from claudex.protocol.reply import Reply


class Steers:
    def __init__(self, server: Server, reply: Reply, loads_skill: Callable[[str], bool]) -> None:
        self.sent: dict[str, bool] = {}  # By id, until it is taken: whether it was accepted.
        self._held: list[m.Steering] = []
        self._server = server
        self._reply = reply
        self._loads_skill = loads_skill

    def hold(self, steer: m.Steering) -> None:
        self._held.append(steer)

    def hand_over(self, thread_id: str | None, turn_id: str | None) -> None:
        while self._held and not self._reply.stopping:
            steer = self._held.pop(0)
            if self._loads_skill(steer.text):  # Only a turn's prompt can be injected instead.
                self._reply.steered(steer.steer_id, taken=False)
                continue
            key, text = steer.steer_id, {"type": "text", "text": steer.text}
            params = {"threadId": thread_id, "expectedTurnId": turn_id, "input": [text]}
            self.sent[key] = False
            answered = partial(self._accepted, key), partial(self._refused, key)
            self._server.call(
                "turn/steer", params | {"clientUserMessageId": key}, object, *answered
            )

    def read(self, item: f.Item) -> None:
        if item.type == "userMessage" and item.client_id and item.client_id in self.sent:
            del self.sent[item.client_id]
            self._reply.retract_unfinished()  # Codex abandons that text, and does not keep it.
            self._reply.steered(item.client_id, taken=True)

    def _accepted(self, key: str, _: object) -> None:
        if key in self.sent:
            self.sent[key] = True

    def _refused(self, key: str, _: f.RpcError) -> None:
        self.sent.pop(key, None)
        self._reply.steered(key, taken=False)
