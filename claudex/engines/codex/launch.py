"""How a Codex thread is configured for a plain chat or in a project."""

import json
from typing import NamedTuple

import msgspec

from claudex.engines.codex import mcp_requests, permissions, shared, tools
from claudex.engines.codex.discovery import Config, HookList, SkillList
from claudex.protocol.machine import SYSTEM_PROMPT, Job, Setup
from claudex.protocol.turns import Access
from claudex.protocol.workspace import Unattended, Workspace


class Traits(NamedTuple):
    """What the catalog says of one model."""

    family: object = None  # Across a change of it Codex summarises the dialogue, unasked.
    scripted: bool = False  # It calls its tools from scripts.


Catalog = dict[str, Traits]
_Fields = dict[str, msgspec.Raw]

_NULL, _EMPTY = msgspec.Raw(b"null"), msgspec.Raw(b"[]")
_FEATURES_OFF = (
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "incremental_tools",
    "memories",
    "model_catalog_lookup",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "view_image",
)
_PLAIN: dict[str, object] = {
    "agents.enabled": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "notify": [],
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "web_search": "disabled",
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
_PROJECT: dict[str, object] = {
    "features.default_mode_request_user_input": True,
    "tools.update_plan.enabled": True,
    **tools.SWITCHED_OFF,
}
# Under a sandbox, `untrusted` tries an approved command inside it first, and may run it twice.
_POLICIES: dict[Access, tuple[str, object]] = {
    "read": ("read-only", "never"),
    "ask": ("danger-full-access", "untrusted"),
    "edit": ("workspace-write", "on-request"),
    "full": ("danger-full-access", "never"),
}


def read_catalog(printed: bytes) -> tuple[Catalog, bytes]:
    """The output of `codex debug models`, and a copy without the tools that no setting turns off.

    Raises ValueError if it is not a catalog. It holds every model's instructions, a megabyte in
    all, so whatever is only passed on stays undecoded.
    """
    try:
        catalog = msgspec.json.decode(printed, type=_Fields)
        models = msgspec.json.decode(catalog.get("models", _NULL), type=list[_Fields])
        traits = {str(_field(model, "slug")): _traits(model) for model in models}
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error
    for model in models:
        model.pop("tool_mode", None)
        model |= {"apply_patch_tool_type": _NULL, "experimental_supported_tools": _EMPTY}
    return traits, msgspec.json.encode({**catalog, "models": models})


def _traits(model: _Fields) -> Traits:
    return Traits(_field(model, "comp_hash"), _field(model, "tool_mode") == "code_mode_only")


def _field(model: _Fields, name: str) -> object:
    return msgspec.json.decode(model.get(name, _NULL))


def thread_params(
    setup: Setup,
    job: Job,
    config: Config,
    skills: SkillList,
    hooks: HookList,
    catalog_path: str | None,
) -> dict[str, object]:
    """Sent on every start, resume and fork, since a thread does not remember its `config`."""
    workspace = job.workspace
    # Plan mode does not block writes by itself.
    access = workspace.access if workspace and not workspace.plan else "read"
    overrides = _in_project(workspace, skills) if workspace else dict(_PLAIN)
    overrides["features.unbounded_connection_retries"] = False  # Or offline, no turn would end.
    if access == "read" or job.unattended:
        overrides["mcp_servers"] = {name: {"enabled": False} for name in config.mcp_servers or ()}
    elif job.shared.servers:
        overrides["mcp_servers"] = shared.entries(job.shared.servers, config.mcp_servers or ())
        # Or the model is called at once, without a server that takes a moment, as `npx` does.
        overrides["mcp_optional_startup_grace_ms"] = shared.START_SECONDS * 1000
    params: dict[str, object] = {
        "cwd": workspace.path if workspace else setup.cwd,
        "modelProvider": config.model_provider,
        "config": overrides,
    }
    if job.task == "hand_back":
        # The policy follows the thread to the terminal, and distrust would make it `untrusted`.
        return params | {"approvalPolicy": config.approval_policy or "on-request"}
    if not workspace:
        params["baseInstructions"] = SYSTEM_PROMPT
        overrides |= {"model_catalog_json": catalog_path} if catalog_path else {}
    if job.task == "aside" or setup.ephemeral:
        params["ephemeral"] = True
    sandbox, policy = _POLICIES[access]
    if access == "full" and (config.mcp_servers or job.shared.servers):
        policy = mcp_requests.ONLY_QUESTIONS
    if workspace and workspace.unattended:
        policy = "never"
        overrides["hooks.state"] = hooks.trust_state(dict(workspace.unattended.hooks).values())
        overrides["features.default_mode_request_user_input"] = False
        overrides["sandbox_workspace_write.writable_roots"] = [f"{workspace.path}/.git"]
    own = permissions.rules_of(config.default_permissions, config.permissions)
    if job.unattended and job.unattended.walls:
        overrides |= permissions.walled(job.unattended.walls)
    elif profile := workspace and permissions.overrides(own, workspace.deny_rules, access):
        overrides |= profile
    else:
        params["sandbox"] = sandbox
    return params | {"approvalPolicy": policy, "approvalsReviewer": "user"}


def _in_project(workspace: Workspace, skills: SkillList) -> dict[str, object]:
    # Said either way, or Codex would trust the folder by itself and write that into config.toml.
    level = {"trust_level": "trusted" if workspace.trusted else "untrusted"}
    overrides = _PROJECT | {"projects": {workspace.path: level, workspace.root: level}}
    if workspace.git_guard and workspace.access != "read":
        # A command of the model's must get the filters, or it could commit what they encrypt.
        lifted = workspace.git_guard.lifted
        overrides |= {f"shell_environment_policy.set.{name}": value for name, value in lifted}
    if untrusted := skills.split(workspace)[1]:
        overrides["skills.config"] = [{"path": skill.path, "enabled": False} for skill in untrusted]
    return overrides


def server_flags(unattended: Unattended | None) -> tuple[str, ...]:
    flags: list[str] = []
    for event, command in unattended.hooks if unattended else ():
        hook = f'{{type="command", command={json.dumps(command, ensure_ascii=False)}}}'
        flags += ["-c", f"hooks.{event}=[{{hooks=[{hook}]}}]"]
    return tuple(flags)
