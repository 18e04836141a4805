"""Where Gemini CLI differs from any other agent."""

import json
import re
import unicodedata
import uuid

from msgspec.structs import replace

from claudex.engines.acp import wire
from claudex.engines.acp.dialect import Dialect, Seed, folder_of, only_reads
from claudex.engines.gemini import seed
from claudex.protocol.failures import Kind
from claudex.protocol.machine import SYSTEM_PROMPT, Job, Setup, Spawn
from claudex.protocol.parts import Action

TRUST = "GEMINI_CLI_TRUST_WORKSPACE"

# Each needs a dialog that the protocol has no message for.
_WITHHELD = ["ask_user", "enter_plan_mode", "exit_plan_mode", "invoke_agent"]
_CHANGING = ["replace", "write_file", "run_shell_command", "web_fetch", "mcp_*"]
_RETRY = re.compile(
    r"\[Retry \d+/\d+\] (.*)\. Retrying in \d+s\.\.\.|_\[(Stream interrupted)\..*", re.S
)
_NO_OUTPUT = re.compile(r"Command exited with code: (\d{1,3})")


class Gemini(Dialect):
    confined = seeds = True

    def spawn(self, setup: Setup, job: Job) -> Spawn:
        """It stays in the mode that asks, whatever the access: the others need a trusted folder."""
        name = uuid.uuid4().hex
        policy, system = setup.passing(f"{name}.toml"), setup.passing(f"{name}.md")
        argv = [setup.program, "--acp", "--approval-mode=default", f"--policy={policy}"]
        argv += [f"--model={job.model}"] if job.model else []
        trusted = job.workspace is not None and job.workspace.trusted
        env = {TRUST: json.dumps(trusted), "GEMINI_CLI_NO_RELAUNCH": "true"}
        files = {policy: _policy(job).encode()}
        if not job.workspace:
            argv.append("--extensions=none")
            env["GEMINI_SYSTEM_MD"], files[system] = system, SYSTEM_PROMPT.encode()
        return Spawn(tuple(argv), folder_of(setup, job), env, files)

    def seed(self, setup: Setup, job: Job) -> Seed:
        return seed.make(job)

    def action(self, name: str, call: wire.ToolCall) -> Action:
        """It tells a tool's name only in the call's id, and its input only in the title."""
        action, tool = super().action(name, call), call.tool_call_id.partition("__")[0]
        if action.kind == "command":
            action = replace(action, output=_unpadded(action.output))
            if exited := _NO_OUTPUT.fullmatch(action.output):
                return replace(action, status="failed", exit_code=int(exited[1]), output="")
            return action
        if action.kind == "read":  # What it shows is a remark, and not the file.
            return replace(action, output="") if action.status == "done" else action
        if action.kind == "edit":
            return action
        # A search too: it keeps back what was found, and a search with no output found nothing.
        return replace(action, kind="tool", tool=tool)

    def retry(self, thought: str) -> str | None:
        found = _RETRY.fullmatch(thought)
        return (found[1] or found[2] or "") if found else None

    def input_tokens(self, tokens: wire.Tokens) -> int:
        return tokens.input_tokens

    def failure_kind(self, error: wire.Error) -> Kind:
        """Its code is the service's status."""
        return "model_not_found" if error.code == 404 else super().failure_kind(error)


def _unpadded(screen: str) -> str:
    """It gives a terminal's cells, in which a wide character is followed by an empty one.

    It can do without the terminal, but then a command outlives it.
    """

    def narrowed(found: re.Match[str]) -> str:
        return found[1] if unicodedata.east_asian_width(found[1]) in ("W", "F") else found[0]

    lines = re.sub(r"([^\x00-\x7f]) ", narrowed, screen).split("\n")
    return "\n".join(line.rstrip() for line in lines)


def _policy(job: Job) -> str:
    if not job.workspace:
        return _rule(["*"], "deny")
    denied = _WITHHELD + _CHANGING if only_reads(job) else _WITHHELD
    return _rule(denied, "deny") + _rule(["write_todos"], "allow", priority=0)


def _rule(tools: list[str], decision: str, priority: int = 999) -> str:
    fields = {"toolName": tools, "decision": decision, "priority": priority}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
