"""Claude Code, over `claude -p` with stream-json in both directions."""

from claudex.engines.claude import (
    account,
    instructions,
    resume_check,
    run_settings,
    session_reader,
    settings_files,
    toolkit_reader,
)
from claudex.engines.claude.machine import ClaudeMachine
from claudex.engines.description import Engine
from claudex.protocol.engine_info import Abilities
from claudex.protocol.records import Identity

ENGINE = Engine(
    Identity("claude", "Claude", login="claude auth login", package="@anthropic-ai/claude-code"),
    position=10,
    colours=("#ad4a1f", "#f0986c"),
    machine=ClaudeMachine,
    abilities=Abilities(fork=True, compact=True, steer=True, pdf=True),
    oldest_version="2.1.358",
    upgrade="claude update",
    home_variable=toolkit_reader.HOME_VARIABLE,
    startup_files=("settings.json", account.LOGIN_FILE),
    dropped_variables=("CLAUDECODE",),  # Set inside Claude Code, which then refuses to start.
    project_config=(
        ".mcp.json",
        *(f".claude/{name}" for name in ("settings.json", "settings.local.json")),
        *(f".claude/{name}" for name in ("agents", "commands", "hooks", "rules", "skills")),
        *(f".claude/{name}" for name in ("output-styles", "workflows")),
    ),
    schedule_file=".claude/scheduled_tasks.json",
    instructions=instructions.FORMAT,
    deny_rules=settings_files.deny_rules,
    run_settings=run_settings.encode,
    sharing=toolkit_reader.SHARING,
    sign_in=account.SIGN_IN,
    sessions=session_reader.FORMAT,
    launch=resume_check.launch,
)
