"""Codex, over the JSON-RPC of `codex app-server`."""

from claudex.engines.codex import account, config_files, session_reader, toolkit_reader
from claudex.engines.codex.machine import CodexMachine
from claudex.engines.description import Engine
from claudex.protocol.engine_info import Abilities
from claudex.protocol.records import Identity

ENGINE = Engine(
    Identity("codex", "Codex", login="codex login", package="@openai/codex"),
    position=20,
    colours=("#0b7168", "#5cc9bb"),
    machine=CodexMachine,
    abilities=Abilities(fork=True, compact=True, steer=True, share_process=True),
    oldest_version="0.169.0",
    upgrade="npm install -g @openai/codex",
    home_variable="CODEX_HOME",
    startup_files=("config.toml", account.LOGIN_FILE, "AGENTS.md"),
    project_config=(
        ".agents/skills",
        *(f".codex/{name}" for name in ("config.toml", "hooks.json")),
        *(f".codex/{name}" for name in ("agents", "hooks", "rules", "skills")),
    ),
    runs_git_filters=True,
    starts_blind=True,
    instructions=config_files.INSTRUCTIONS,
    deny_rules=config_files.deny_rules,
    sharing=toolkit_reader.SHARING,
    placeholders=(".agents", ".aws", ".codex", ".git"),
    sign_in=account.SIGN_IN,
    sessions=session_reader.FORMAT,
)
