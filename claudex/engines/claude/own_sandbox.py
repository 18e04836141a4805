"""Claude Code behind its own sandbox: the settings that keep a build's walls, and a trial run."""

import json
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import trio

from claudex.engines.claude import launch, run_settings
from claudex.net import server
from claudex.net.connection import Connection, Limits
from claudex.protocol.machine import Spawn
from claudex.protocol.workspace import Walls
from claudex.sandbox import accounts, host
from claudex.sandbox.host_info import Cli, OwnSandbox, Start

SUBSCRIPTION_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"

# `--restricted` drops the user's settings, of which these say only how to reach the model.
_CARRIED = ("model", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_HARMLESS = ("HOME", "SHELL", "TERM", "USER")
_SECONDS = 60


async def _configure(cli: Cli, walls: Walls, environment: Mapping[str, str]) -> Start:
    path = cli.home(environment) / "settings.json"
    user: dict[str, Any] = await accounts.read(path, msgspec.json.decode, dict)
    own = user["env"] if isinstance(user.get("env"), dict) else {}
    variables = {name: str(value) for name, value in own.items() if name != SUBSCRIPTION_TOKEN}
    carried = {name: user[name] for name in _CARRIED if name in user}
    return _start(walls, {**environment, **variables}, carried)


def _start(walls: Walls, environment: Mapping[str, str], carried: Mapping[str, object]) -> Start:
    # Its sandbox does not start if the path of a socket in there is too long.
    environment = {name: text for name, text in environment.items() if name != "TMPDIR"}
    given = {**dict(walls.variables), "PATH": environment["PATH"]}
    withheld = sorted(environment.keys() - {*given, *_HARMLESS})
    within = [walls.workspace, *walls.writable]
    sandbox = {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "denyRead": walls.hidden,
            "allowRead": [*within, *walls.readable],
            "allowWrite": within,
        },
        "network": {"allowedDomains": walls.hosts, "strictAllowlist": True},
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in withheld]},
    }
    settings = {
        **carried,
        **run_settings.NO_ATTRIBUTION,
        "disableAllHooks": True,  # They would run outside the sandbox.
        "sandbox": sandbox,
        "permissions": {"allow": ["Bash", "Edit(./**)"], "deny": ["Edit(./.codex/**)"]},
    }
    return Start({**environment, **given}, json.dumps(settings).encode())


async def _run(
    program: str, walls: Walls, environment: Mapping[str, str], scratch: Path, argv: Sequence[str]
) -> str:
    """Only a model can call its shell, so a stand-in does. No account of the user's is in reach."""
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    foreign = ("ANTHROPIC_", "CLAUDE_")
    variables = {name: text for name, text in environment.items() if not name.startswith(foreign)}
    variables |= {
        "ANTHROPIC_API_KEY": "trial",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{listener.socket.getsockname()[1]}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CONFIG_DIR": str(scratch),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    }
    start = _start(walls, variables, {})
    await trio.Path(settings := scratch / "walls.json").write_bytes(start.settings)
    flags = ("--no-session-persistence", "--strict-mcp-config", f"--settings={settings}")
    spawn = Spawn((program, *launch.WALLED, *flags, "-p", "Try it."), walls.workspace)
    async with listener, trio.open_nursery() as nursery:
        answer = partial(_stand_in, shlex.join(argv))
        nursery.start_soon(server.serve, listener.accept, answer, Limits(), 4)
        printed = await host.output(start.environment, spawn, _SECONDS)
        nursery.cancel_scope.cancel()
    return printed


async def _stand_in(command: str, client: Connection) -> None:
    """A model that runs the command, and then says what came of it."""
    if not (request := await client.receive_request()):
        return
    body = b"".join([data async for data in client.body()])
    if not request.target.startswith(b"/v1/messages"):
        await client.respond(404, {}, b"")
        return
    contents = (message["content"] for message in json.loads(body)["messages"])
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    block: dict[str, object]
    if results := [block["content"] for block in blocks if block["type"] == "tool_result"]:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": str(results[0])}
    else:
        block = {"type": "tool_use", "id": "toolu_trial", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": f"msg_{len(results)}", "role": "assistant", "content": [], "usage": usage}
    ending = {"stop_reason": "end_turn" if results else "tool_use"}
    events: dict[str, dict[str, object]] = {
        "message_start": {"message": message | {"type": "message", "model": "trial"}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": ending, "usage": usage},
        "message_stop": {},
    }
    stream = (f"event: {k}\ndata: {json.dumps({'type': k, **v})}\n\n" for k, v in events.items())
    await client.respond(200, {"content-type": "text/event-stream"}, "".join(stream).encode())


OWN_SANDBOX = OwnSandbox(_configure, _run, linux_programs=("socat",))
