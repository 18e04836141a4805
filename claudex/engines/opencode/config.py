"""The settings that OpenCode is started with, on top of the user's own."""

from typing import Any

from claudex.engines.acp.dialect import only_reads
from claudex.protocol.machine import SYSTEM_PROMPT, Job

VARIABLE = "OPENCODE_CONFIG_CONTENT"

# The last rule that matches wins, and ours would come last. But a key that `tools` also names goes
# first, so these are only defaults, under patterns that no rule of the user's is likely to share.
_DEFAULTS = {
    "**": "ask",
    "read*": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
    **dict.fromkeys(("glob*", "grep*", "list*", "lsp*", "skill*", "todo*", "invalid*"), "allow"),
}
# A sub-agent's request for permission never arrives, and the others have no message to go in.
_WITHHELD = ("task", "question", "plan_enter", "plan_exit")
_CHANGING = ("edit", "bash", "webfetch", "*_*")  # The last is how MCP tools are named.


def environment(job: Job) -> dict[str, str]:
    trusted = job.workspace is not None and job.workspace.trusted
    off = ["AUTOUPDATE", "CLAUDE_CODE_PROMPT"]  # Instructions cross engines only through us.
    off += [] if trusted else ["PROJECT_CONFIG", "EXTERNAL_SKILLS"]
    return {f"OPENCODE_DISABLE_{name}": "1" for name in off}


def settings(job: Job) -> dict[str, Any]:
    denied = (*_WITHHELD, *_CHANGING) if only_reads(job) else _WITHHELD
    agent: dict[str, Any] = {"permission": dict.fromkeys(denied, "deny")}
    if not job.workspace:
        agent = {"permission": {"***": "deny"}, "prompt": SYSTEM_PROMPT}
    found = {
        "default_agent": "build",
        "agent": {"build": agent, "title": {"disable": True}},
        "tools": dict.fromkeys(_DEFAULTS, True),
        "permission": _DEFAULTS,
        "experimental": {"continue_loop_on_deny": True},
        "compaction": {"auto": False, "prune": False},  # Its summary would pass for the reply.
        "snapshot": False,
        "share": "disabled",
    }
    if not (job.workspace and job.workspace.trusted):  # They are programs from the folder.
        found |= {"formatter": False, "lsp": False}
    return found
