"""The file that `--settings` names in a turn that nobody attends."""

import json
from collections.abc import Mapping

_HOOK_SECONDS = 30  # Without a timeout, SessionEnd is cancelled after 1.5 s.


def encode(commands: Mapping[str, str], confined: bool) -> bytes:
    hooks = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]}]
        for event, command in commands.items()
    }
    settings = {"hooks": hooks, "disableAllHooks": False, "attribution": {"commit": "", "pr": ""}}
    if not confined:
        own = {"enabled": True, "autoAllowBashIfSandboxed": True, "allowUnsandboxedCommands": False}
        settings["sandbox"] = own
    return json.dumps(settings).encode()
