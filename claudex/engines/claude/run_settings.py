"""The file that `--settings` names in a turn that nobody attends."""

import json
from collections.abc import Mapping

NO_ATTRIBUTION = {"attribution": {"commit": "", "pr": ""}}
_HOOK_SECONDS = 30  # Without a timeout, SessionEnd is cancelled after 1.5 s.


def encode(commands: Mapping[str, str], confined: bool) -> bytes:
    hooks = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]}]
        for event, command in commands.items()
    }
    settings = {"hooks": hooks, "disableAllHooks": False, **NO_ATTRIBUTION}
    if not confined:
        own = {"enabled": True, "autoAllowBashIfSandboxed": True, "allowUnsandboxedCommands": False}
        settings["sandbox"] = own
    return json.dumps(settings).encode()
