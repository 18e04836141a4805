"""The configuration of one run, in four layers that stay apart.

Template knowledge is the workspace's AGENTS.md, the run policy a named prompt, the process
settings a file outside the workspace, and the provider is the sandbox's affair.
"""

import json
import shlex

from claudex.builds.checkpoints import Checkpoints
from claudex.protocol.machine import Place, Unattended
from claudex.sandbox import Sandbox

_EVENTS = ("Stop", "SessionEnd")
_HOOK_SECONDS = 30  # Without a timeout, SessionEnd is cancelled after 1.5 s.
_MAX_KNOWLEDGE = 20_000


async def configure(
    sandbox: Sandbox, checkpoints: Checkpoints, policy: str, knowledge: str
) -> Place:
    commands = {event: shlex.join([*checkpoints.script, "hook", event]) for event in _EVENTS}
    hooks = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]}]
        for event, command in commands.items()
    }
    settings = {"hooks": hooks, "disableAllHooks": False, "attribution": {"commit": "", "pr": ""}}
    if not sandbox.confined:
        own = {"enabled": True, "autoAllowBashIfSandboxed": True, "allowUnsandboxedCommands": False}
        settings["sandbox"] = own
    path = await sandbox.provide("run-settings.json", json.dumps(settings).encode())
    knowledge = knowledge[:_MAX_KNOWLEDGE].replace("\0", "")
    instructions = f"{policy}\n\n# The project's instructions\n\n{knowledge}"
    unattended = Unattended(instructions, path, tuple(commands.items()))
    return Place(sandbox.workspace, "full" if sandbox.confined else "edit", unattended=unattended)
