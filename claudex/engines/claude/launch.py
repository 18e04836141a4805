"""The command line that starts Claude Code for a plain chat or in a project."""

import json
import uuid

from claudex.engines.claude import frames as f
from claudex.engines.claude import history_server, shared, tools
from claudex.engines.claude.seed import Seed
from claudex.protocol.machine import SYSTEM_PROMPT, Job, Setup, Spawn, Write
from claudex.protocol.turns import Access
from claudex.protocol.workspace import Workspace

# Every session that we start has an id that begins so, which tells it from the user's own.
OUR_SESSIONS = "c1a0dec5-"

MODES: dict[Access, str] = {
    "read": "dontAsk",
    "ask": "manual",
    "edit": "acceptEdits",
    "full": "bypassPermissions",
}

_STREAM_FLAGS = (
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--replay-user-messages",
    "--thinking-display=summarized",
)
# Safe mode drops the user's hooks and CLAUDE.md but keeps their model, endpoint and login, which
# `--bare` or an empty list of setting sources would lose.
_PLAIN = (
    "--safe-mode",
    "--setting-sources=user",
    "--tools=",
    "--strict-mcp-config",
    "--system-prompt-snapshot=off",
    f"--system-prompt={SYSTEM_PROMPT}",
)
# Without `--restricted`, a rule in the user's settings could open the walls.
WALLED = ("--restricted", "--tools=Bash,Read,Edit,Write,Grep,Glob", "--permission-mode=dontAsk")
_UNATTENDED = ("--strict-mcp-config", "--disallowed-tools=AskUserQuestion,EnterPlanMode")


def spawn(setup: Setup, job: Job, model: str | None, seed: Seed | None = None) -> Spawn:
    anchor, workspace = job.plan.anchor, job.workspace
    argv = [setup.program, *_STREAM_FLAGS, *(_project(job, workspace) if workspace else _PLAIN)]
    if model:
        argv.append(f"--model={model}")
    if job.reads_history:
        argv.append(f"--allowed-tools={history_server.TOOL}")
    if job.shared.skills:
        argv.append(f"--plugin-dir={job.shared.skills}")
    if job.effort:
        argv.append(f"--effort={job.effort}")
    if anchor:
        # Naming the place on a plain resume too makes a file that lost its end fail, not mislead.
        argv += [f"--resume={anchor.session}", f"--resume-session-at={anchor.mark}"]
    if seed:
        argv += [f"--resume={seed.path}", f"--resume-session-at={seed.last}"]
    if seed or job.plan.start == "fork":
        argv.append("--fork-session")
    if job.plan.start != "resume":
        argv.append(f"--session-id={OUR_SESSIONS}{str(uuid.uuid4())[len(OUR_SESSIONS) :]}")
    if job.task == "aside" or setup.ephemeral:
        argv.append("--no-session-persistence")
    env = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
    if job.schema:
        argv.append(f"--json-schema={json.dumps(job.schema)}")
        env["MAX_STRUCTURED_OUTPUT_RETRIES"] = "1"  # Whoever asked decides whether to ask again.
    if job.unattended:
        argv += [f"--settings={job.unattended.settings}", *_UNATTENDED]
        env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    elif workspace:
        argv.append("--session-mirror")  # Nothing else tells what a command expanded to.
        env = {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
    env |= tools.NO_SCHEDULER
    files = {seed.path: seed.data} if seed else {}
    return Spawn(tuple(argv), workspace.path if workspace else setup.cwd, env, files)


def initialize(job: Job) -> Write:
    """The instructions go here. As an argument they could hold only 128 kB, for all to see."""
    workspace, texts = job.workspace, [job.shared.instructions]
    fields: dict[str, object] = {"hooks": None}
    if workspace:
        checks = shared.HOOK["PreToolUse"] if job.shared.servers else []
        fields["hooks"] = tools.HOOKS | {"PreToolUse": [*tools.HOOKS["PreToolUse"], *checks]}
        texts.append(workspace.instructions)
    if workspace and workspace.plan and workspace.access == "read":
        texts.append("The user wants a plan, and no changes yet.")
    if any(texts):
        fields["appendSystemPrompt"] = "\n\n".join(filter(None, texts))
    if job.reads_history:
        fields["sdkMcpServers"] = [history_server.SERVER]
    return f.control("initialize", "initialize", **fields)


def _project(job: Job, workspace: Workspace) -> list[str]:
    mode = MODES[workspace.access]
    # Without a snapshot, a resumed session is given the project's instructions as they are now.
    flags = ["--permission-prompt-tool=stdio", "--system-prompt-snapshot=off"]
    if job.unattended and job.unattended.walls:
        return [*flags, *WALLED]
    settings: dict[str, object] = {}
    if workspace.deny_rules:
        settings["permissions"] = {"deny": workspace.deny_rules}
    if not job.turn_id:  # It is only asked for its commands, perhaps for a chat at `read`.
        settings["disableAllHooks"] = True
        flags.append("--strict-mcp-config")
    if not workspace.trusted:  # Or it would run the folder's hooks and MCP servers regardless.
        flags.append("--setting-sources=user")
    flags.append(f"--tools={'Read,Grep,Glob' if workspace.access == 'read' else tools.OFFERED}")
    if workspace.access == "read":
        flags.append("--strict-mcp-config")
    elif workspace.plan:
        mode = "plan"
        settings["useAutoModeDuringPlan"] = False
        flags += ["--allow-dangerously-skip-permissions"] if workspace.access == "full" else []
    if settings:
        flags.append(f"--settings={json.dumps(settings)}")
    return [*flags, f"--permission-mode={mode}"]
