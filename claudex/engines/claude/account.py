"""Claude Code's account: from the environment, its settings.json or a stored Console key."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from claudex.engines.claude import own_sandbox
from claudex.sandbox import accounts
from claudex.sandbox.accounts import Account, NoKey
from claudex.sandbox.host_info import Cli, HostInfo, SignIn
from claudex.sandbox.network.route import Endpoint

LOGIN_FILE = ".credentials.json"
STATE_FILE = ".claude.json"

_API = "https://api.anthropic.com"
_KEY, _TOKEN = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"
_PLACEHOLDER = "added-by-the-relay"
_CLOUDS = [f"CLAUDE_CODE_USE_{name}" for name in ("BEDROCK", "VERTEX", "FOUNDRY")]
# What chooses the model and shapes its requests. A variable that is not named stays outside.
_CARRIED = re.compile(
    r"ANTHROPIC_(\w+_)?MODEL|ANTHROPIC_BETAS|API_TIMEOUT_MS|DISABLE_\w+|MAX_THINKING_TOKENS"
    r"|CLAUDE_CODE_(DISABLE_\w+|EFFORT_LEVEL|MAX_\w+|SUBAGENT_MODEL)"
)


class _Settings(msgspec.Struct, rename="camel"):
    env: dict[str, str | int | float | bool] = {}
    model: str | None = None
    api_key_helper: str | None = None


class _State(msgspec.Struct, rename="camel"):
    primary_api_key: str | None = None  # Left by signing in to a Console account.


async def _account(host_info: HostInfo, cli: Cli, relay: str) -> Account:
    settings, variables = await _configured(host_info, cli)
    if any(variables.get(name, "").lower() in ("1", "true") for name in _CLOUDS):
        raise NoKey(cli.identity)  # The relay cannot sign their requests.
    inside = {"ANTHROPIC_MODEL": settings.model} if settings.model else {}
    inside |= {name: text for name, text in variables.items() if _CARRIED.fullmatch(name)}
    inside |= {
        "ANTHROPIC_BASE_URL": f"{relay}/model",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    url, route = variables.get("ANTHROPIC_BASE_URL", _API), host_info.route(variables)
    headers = _custom_headers(variables)
    if not (credential := await _credential(host_info, cli, settings, variables)):
        raise NoKey(cli.identity)
    name, auth = credential
    headers = {"authorization": None, "x-api-key": None, **auth, **headers}
    return Account({"model": Endpoint(url, route, headers)}, inside | {name: _PLACEHOLDER})


async def _secrets(host_info: HostInfo, cli: Cli) -> set[str]:
    _, variables = await _configured(host_info, cli)
    found = accounts.secret_headers(_custom_headers(variables))
    found |= {variables.get(name, "") for name in (_KEY, _TOKEN)}
    return found | {await _stored_key(host_info, cli) or ""}


async def _configured(host_info: HostInfo, cli: Cli) -> tuple[_Settings, dict[str, str]]:
    path = host_info.home_of(cli) / "settings.json"
    settings = await accounts.read(path, msgspec.json.decode, _Settings)
    merged = {**host_info.environment, **settings.env}
    return settings, {name: str(value) for name, value in merged.items() if value != ""}


async def _credential(
    host_info: HostInfo, cli: Cli, settings: _Settings, variables: Mapping[str, str]
) -> tuple[str, dict[str, str]] | None:
    """In the CLI's own order: the variable that makes it act so, and the headers it would send."""
    key = {"x-api-key": variables[_KEY]} if _KEY in variables else {}
    if _TOKEN in variables:
        return _TOKEN, key | {"authorization": f"Bearer {variables[_TOKEN]}"}
    if key:
        return _KEY, key
    if settings.api_key_helper:
        argv = ["/bin/sh", "-c", settings.api_key_helper]
        printed = await accounts.helper_output(argv, variables, host_info.home)
        return _KEY, {"x-api-key": printed, "authorization": f"Bearer {printed}"}
    if own_sandbox.SUBSCRIPTION_TOKEN in variables:
        return None
    stored = await _stored_key(host_info, cli)
    return (_KEY, {"x-api-key": stored}) if stored else None


async def _stored_key(host_info: HostInfo, cli: Cli) -> str | None:
    own = Path(host_info.environment.get(cli.home_variable) or host_info.home)
    return (await accounts.read(own / STATE_FILE, msgspec.json.decode, _State)).primary_api_key


def _custom_headers(variables: Mapping[str, str]) -> dict[str, str | None]:
    lines = (
        line.partition(":") for line in variables.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    )
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


SIGN_IN = SignIn(
    account=_account,
    secrets=_secrets,
    key_variables=(_KEY, _TOKEN),
    own_sandbox=own_sandbox.OWN_SANDBOX,
    login_file=LOGIN_FILE,
    tested_version="2.1.358",
)
