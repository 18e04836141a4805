"""The user's permission profile, kept in force at each of our access levels.

A thread's `sandbox` replaces the whole profile, and its deny rules with it. So where a profile
restricts anything, the thread gets one of ours instead: the access level, less those paths.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from claudex.protocol.turns import Access
from claudex.protocol.workspace import Walls

ROOTS = ":workspace_roots"
_NAME = "claudex"
WALLED = "claudex_build"
# What Codex would run or read outside its sandbox.
_OUTSIDE_OFF: dict[str, object] = {
    "notify": [],
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "web_search": "disabled",
    **{f"features.{name}": False for name in ("apps", "hooks", "memories", "plugins")},
    "features.shell_snapshot": False,
}
_DENY = ("deny", "none")

Rules = dict[str, Any]  # The access to each path, which may start with a name such as `ROOTS`.


def rules_of(name: object, profiles: object) -> Rules:
    """A profile's own rules over those that it extends. A built-in one may read everything."""
    rules: Rules = {}
    seen = set()
    while isinstance(name, str) and name not in seen and isinstance(profiles, dict):
        seen.add(name)
        if name.startswith(":"):
            return {":root": "read"} | rules
        if not isinstance(profile := profiles.get(name), dict):
            break
        rules, name = _flat(profile.get("filesystem")) | rules, profile.get("extends")
    return rules


def denied(rules: Rules) -> list[str]:
    return [path for path, access in rules.items() if access in _DENY]


def overrides(own: Rules, also_denied: Iterable[str], access: Access) -> dict[str, object]:
    """The thread's settings, or none if a plain `sandbox` loses nothing."""
    rules = (own or {":root": "read"}) | dict.fromkeys(also_denied, "deny")
    whole_project = f"{ROOTS}/."
    read_only = [p for p, given in rules.items() if given == "read" and not _is_broad(p)]
    if ":root" in rules and not denied(rules) and not read_only:
        return {}
    confined = access in ("read", "edit")
    if rules.get(":root") in ("read", "write"):
        rules[":root"] = "read" if confined else "write"
    if rules.get(whole_project) not in _DENY:
        rules[whole_project] = "write"
    if access == "read":
        rules = {path: "read" if given == "write" else given for path, given in rules.items()}
    elif access == "edit" and ":root" in rules:
        rules = {":tmpdir": "write", ":slash_tmp": "write"} | rules
    elif not confined:  # Codex would otherwise guard it, as it does under any writable root.
        rules = {f"{ROOTS}/.git": "write"} | rules
    profile = {"filesystem": _nested(rules), "network": {"enabled": not confined}}
    return {"default_permissions": _NAME, f"permissions.{_NAME}": profile}


def walled(walls: Walls) -> dict[str, object]:
    """The settings of a thread that keeps a build's walls, whatever the user's own say.

    The `deny` entries matter beyond their paths: without one, a command that a rule of the user's
    allows would run outside the sandbox.
    """
    own = {".": "write", ".git": "write", ".git/hooks": "read", ".git/config": "read"}
    # What is not listed is out of sight already. A denial hides all below it, and cannot be nested.
    opened = (walls.workspace, *walls.readable, *walls.writable)
    shut = [path for path in walls.hidden if not any(_is_below(each, path) for each in opened)]
    filesystem = {
        ":minimal": "read",
        **{path: "deny" for path in shut if not any(_is_below(path, each) for each in shut)},
        **dict.fromkeys(walls.readable, "read"),
        **dict.fromkeys(walls.writable, "write"),
        ROOTS: own,
    }
    # With the network off altogether, Node can neither start a process nor listen.
    network = {"enabled": True, "domains": dict.fromkeys(walls.hosts, "allow")}
    variables = {**dict(walls.variables), **dict.fromkeys(("HOME", "TMPDIR"), walls.writable[0])}
    return {
        "default_permissions": WALLED,
        f"permissions.{WALLED}": {"filesystem": filesystem, "network": network},
        "features.network_proxy": True,
        "shell_environment_policy.inherit": "none",
        "shell_environment_policy.set": variables,
        "shell_environment_policy.include_only": list(variables),
        "allow_login_shell": False,
        **_OUTSIDE_OFF,
    }


def _is_below(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")


def _is_broad(path: str) -> bool:
    """Whether the access level speaks for it, rather than the profile."""
    return path == f"{ROOTS}/." or (path.startswith(":") and "/" not in path)


def _flat(filesystem: object) -> Rules:
    rules: Rules = {}
    for path, given in filesystem.items() if isinstance(filesystem, dict) else ():
        if isinstance(given, dict):
            rules |= {f"{path}/{below}": access for below, access in given.items()}
        elif given is not None:
            rules[f"{ROOTS}/." if path == ROOTS else path] = given
    return rules


def _nested(rules: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for path, given in rules.items():
        top, _, below = path.partition("/")
        if top == ROOTS:
            table.setdefault(top, {})[below] = given
        else:
            table[path] = given
    return table
