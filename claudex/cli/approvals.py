"""Shows an engine's approvals and questions in the terminal of `claudex ask`, one at a time."""

import math
import os
import select
import sys
import termios
from contextlib import suppress
from typing import Any

import msgspec
import trio

from claudex.cli import card, form
from claudex.cli.client import Client
from claudex.cli.common import say
from claudex.cli.printer import printable
from claudex.protocol.failures import Refusal
from claudex.protocol.parts import Approval

_POLL_SECONDS = 0.05
_DECISIONS = {"y": "allow", "yes": "allow", "a": "allowForChat", "n": "deny", "no": "deny"}
_SCOPES = {"c": "allowForChat", "p": "allowForProject"}


class ApprovalPrompt:
    def __init__(self, client: Client, chat_id: str) -> None:
        self._client = client
        self._chat = f"/api/chats/{chat_id}"
        self._open: dict[str, trio.CancelScope] = {}
        self._send, self._waiting = trio.open_memory_channel[dict[str, Any]](math.inf)

    def on_event(self, event: dict[str, Any]) -> None:
        if event["type"] == "approval.requested":
            self._open[event["approvalId"]] = trio.CancelScope()
            self._send.send_nowait(event["approval"])
        elif event["type"] == "approval.resolved" and event["approvalId"] in self._open:
            self._open[event["approvalId"]].cancel()  # The page answered, or the engine withdrew.

    async def run(self) -> None:
        async for approval in self._waiting:
            with self._open[approval["approvalId"]], suppress(Refusal):
                await trio.lowlevel.checkpoint()
                await self._ask(approval)

    async def _ask(self, approval: dict[str, Any]) -> None:
        try:
            if (typed := msgspec.convert(approval, Approval)).form:
                answer = await form.fill(typed, typed.form, self._read_line)
            elif approval["questions"]:
                answers = {q["id"]: await self._question(q) for q in approval["questions"]}
                answer = {"decision": "allow", "answers": answers}
            else:
                answer = await self._decision(approval)
        except EOFError:
            if self._client.has_page:
                say("[There is no terminal to answer from. Waiting for an answer from the page.]")
            else:
                say("[There is no terminal to answer from, so the turn stops. See --access.]")
                await self._client.call("POST", f"{self._chat}/interrupt")
            return
        await self._client.call("POST", f"{self._chat}/approvals/{approval['approvalId']}", answer)

    async def _decision(self, approval: dict[str, Any]) -> dict[str, Any]:
        text = f"\nApprove this {approval['kind']}?\n{card.subject(approval)}"
        say(printable(text))
        always = ", a (for this chat)" if approval["rule"] else ""
        prefix = next(iter(approval.get("prefixes", ())), None)
        if prefix:
            say(f"To stop asking for `{prefix}`: c (in this chat), p (in this project)")
        while True:
            line = await self._read_line(f"y (yes){always}, n (no, then any note)")
            if prefix and (scope := _SCOPES.get(line.lower())):
                return {"decision": scope, "prefix": prefix}
            word, _, note = line.partition(" ")
            decision = _DECISIONS.get(word.lower())
            if decision == "deny" or (decision and not note):
                return {"decision": decision, "note": note}

    async def _question(self, question: dict[str, Any]) -> list[str]:
        options = {str(number): label for number, label in enumerate(question["options"], 1)}
        say(printable("\n".join([f"\n{question['text']}", *map(". ".join, options.items())])))
        while not (line := await self._read_line("A number, or your own words")):
            pass
        picks = line.replace(",", " ").split() if question["multiple"] else [line]
        return [options[pick] for pick in picks] if set(picks) <= options.keys() else [line]

    async def _read_line(self, prompt: str) -> str:
        """Only from a terminal, and only what is typed from now on: piped text is no consent."""
        try:
            terminal = os.dup(0) if os.isatty(0) else os.open("/dev/tty", os.O_RDONLY)
        except OSError:
            raise EOFError from None
        try:
            termios.tcflush(terminal, termios.TCIFLUSH)
            sys.stderr.write(f"{prompt}: ")
            sys.stderr.flush()
            while not select.select([terminal], [], [], 0)[0]:  # noqa: ASYNC110
                await trio.sleep(_POLL_SECONDS)  # kqueue cannot wait on a terminal.
            if not (line := os.read(terminal, 4096)):
                raise EOFError
        finally:
            os.close(terminal)
        return line.decode(errors="replace").strip()
