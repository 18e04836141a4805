"""Steps in which the scripted model uses a tool, spelt as each engine's default model would."""

import json

from tests.support import gemini_api
from tests.support.model import Step

_AGENT_SHELLS = {"gemini": "run_shell_command", "opencode": "bash"}


def _script(tool, arguments):
    return "exec", f"text(await tools.{tool}({json.dumps(arguments)}))"


def shell(provider, command, *, background=False):
    if provider in _AGENT_SHELLS:
        return _AGENT_SHELLS[provider], {"command": command, "description": "Run it"}
    if provider == "claude":
        return "Bash", {"command": command} | ({"run_in_background": True} if background else {})
    return _script("exec_command", {"cmd": command, "yield_time_ms": 300 if background else 30000})


def run(provider, command, *, background=False, **fields):
    return Step(tools=[shell(provider, command, background=background)], **fields)


def read(provider, path):
    if provider == "gemini":
        return Step(tools=[("read_file", {"file_path": str(path)})])
    if provider == "opencode":
        return Step(tools=[("read", {"filePath": str(path)})])
    if provider == "claude":
        return Step(tools=[("Read", {"file_path": str(path)})])
    return run(provider, f"cat {path}")


def write(provider, path, line):
    if provider == "gemini":
        return Step(tools=[("write_file", {"file_path": str(path), "content": f"{line}\n"})])
    if provider == "opencode":
        return Step(tools=[("write", {"filePath": str(path), "content": f"{line}\n"})])
    if provider == "claude":
        return Step(tools=[("Write", {"file_path": str(path), "content": f"{line}\n"})])
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
    return Step(tools=[_script("apply_patch", patch)])


def patch(*sections):
    """Only Codex has it."""
    text = "\n".join(["*** Begin Patch", *sections, "*** End Patch"])
    return Step(tools=[_script("apply_patch", text)])


def question(provider, text, *options):
    choices = [{"label": label, "description": label} for label in options]
    asked = {"question": text, "header": "Choice", "options": choices}
    if provider == "claude":
        return Step(tools=[("AskUserQuestion", {"questions": [asked | {"multiSelect": False}]})])
    return Step(tools=[("request_user_input", {"questions": [asked | {"id": "choice"}]})])


def todos(provider, active, pending):
    """Two steps, which leave one item active and one pending."""
    if provider == "claude":
        made = [
            ("TaskCreate", {"subject": text, "description": text}) for text in (active, pending)
        ]
        started = ("TaskUpdate", {"taskId": "1", "status": "in_progress"})
        return Step(tools=made), Step(tools=[started])
    return tuple(
        Step(
            tools=[
                _script("update_plan", {"plan": [first, {"step": pending, "status": "pending"}]})
            ]
        )
        for first in ({"step": active, "status": state} for state in ("pending", "in_progress"))
    )


def delegate(provider, task):
    """Start a sub-agent, whose own steps are those scripted for the prompt `task`."""
    if provider == "claude":
        arguments = {"description": "helper", "prompt": task, "subagent_type": "general-purpose"}
        return Step(tools=[("Agent", arguments)])
    arguments = {"task_name": "helper", "message": task, "fork_turns": "none"}
    return Step(tools=[("collaboration.spawn_agent", arguments)])


def spent(provider):
    """The answer of a service whose allowance is used up."""
    if provider == "gemini":
        return Step(status=429, error={"details": gemini_api.DAILY_QUOTA})
    if provider == "opencode":
        return Step(status=400, error={"message": "Your credit balance is too low."})
    if provider == "claude":
        capped = {"type": "billing_error", "message": "spend limit reached"}
        return Step(status=429, headers={"x-should-retry": "false"}, error=capped)
    return Step(status=429, error={"type": "usage_limit_reached"})


def history(provider, **arguments):
    if provider == "claude":
        return Step(tools=[("mcp__claudex__read_history", arguments)])
    return Step(tools=[_script("read_history", arguments)])


def mcp(provider, server, tool, **arguments):
    name = f"mcp__{server}__{tool}"
    return Step(tools=[(name, arguments) if provider == "claude" else _script(name, arguments)])


def last_result(request):
    """What the newest tool call in a request to the model gave, as text."""
    if request.provider == "codex":
        content = [item["output"] for item in request.body["input"] if "output" in item][-1]
    else:
        blocks = (b for message in request.body["messages"] for b in message["content"])
        content = [b["content"] for b in blocks if isinstance(b, dict) and "tool_use_id" in b][-1]
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)
