"""What the protocol leaves open. A bare `Dialect` is that of an agent we know nothing of."""

import re
from typing import NamedTuple

from claudex.engines.acp import tool_calls, wire
from claudex.protocol.engine_info import Billing
from claudex.protocol.failures import Kind, kind_of_status
from claudex.protocol.machine import BAD_REQUEST, Job, Setup, Spawn
from claudex.protocol.parts import Action

SEED = ".seed"  # Ends the name of the file that a kind's launcher makes into a session.

# The protocol has no codes for these, so agents pass on their service's words. The first fit wins.
_WORDS: dict[Kind, str] = {
    "usage_limit": r"quota|credit|billing|balance|usage limit|spend(ing)? limit",
    "auth": r"api[- _]?key|unauthori[sz]ed|authenticat|not logged in",
    "context_overflow": r"too long|context (window|length)|token count.* exceeds",
    "rate_limited": r"rate[- _]?limit|too many requests",
    "overloaded": r"overloaded",
    "model_not_found": r"model.{0,200}(not found|does not exist)|\bmodel: ",
}


class Seed(NamedTuple):
    """A session that holds a job's earlier turns, in the agent's own format."""

    session_id: str
    data: bytes


class Dialect:
    confined = False  # Its launch withholds the tools that a job may not have.
    seeds = False  # If not, it can only be given a transcript.
    restarts_silently = False  # After a cut stream it begins its text again, with no sign of that.

    def spawn(self, setup: Setup, job: Job) -> Spawn:
        return Spawn((setup.program,), folder_of(setup, job))

    def seed(self, setup: Setup, job: Job) -> Seed | None:
        """Only asked if it `seeds`."""
        return None

    def billing(self, setup: Setup, model: str | None) -> Billing:
        return Billing.of("provider", "Your {name} account", name=setup.engine.name)

    def signed_out(self, job: Job, models: list[str]) -> str | None:
        """Why it counts as signed out, though it has opened a session with these models."""
        return None

    def action(self, name: str, call: wire.ToolCall) -> Action:
        """`name` is the title under which the call was announced."""
        return tool_calls.action(call)

    def plan(self, name: str, call: wire.ToolCall) -> wire.Plan | None:
        """The to-do list, if the call does nothing but set it."""
        return None

    def retry(self, thought: str) -> str | None:
        """The reason, if this thought is only the agent's word that it is trying again."""
        return None

    def input_tokens(self, tokens: wire.Tokens) -> int:
        """With the cached ones."""
        cached = (tokens.cached_read_tokens or 0) + (tokens.cached_write_tokens or 0)
        return tokens.input_tokens + cached

    def failure_kind(self, error: wire.Error) -> Kind:
        if error.code == wire.AUTH_REQUIRED:
            return "auth"
        said = error.detail[:2000]
        fits = (kind for kind, words in _WORDS.items() if re.search(words, said, re.IGNORECASE))
        return next(fits, kind_of_status(error.code))

    def is_bad_request(self, error: wire.Error) -> bool:
        """Whether the service may have refused something that the request held."""
        return error.code in BAD_REQUEST


def folder_of(setup: Setup, job: Job) -> str:
    return job.workspace.path if job.workspace else setup.cwd


def only_reads(job: Job) -> bool:
    return job.workspace is not None and (job.workspace.access == "read" or job.workspace.plan)
