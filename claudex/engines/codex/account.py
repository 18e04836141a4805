"""Codex's account: from its config.toml, or a key that it has stored."""

import json
from collections.abc import Mapping
from urllib.parse import urlencode

import msgspec
import trio

from claudex.engines.codex import own_sandbox
from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import accounts, host
from claudex.sandbox.accounts import Account, NoKey
from claudex.sandbox.host_info import Cli, HostInfo, SignIn
from claudex.sandbox.network.route import Endpoint

LOGIN_FILE = "auth.json"

_API = "https://api.openai.com/v1"
_STATUS_SECONDS = 10
_LOCAL = {"ollama": "http://localhost:11434/v1", "lmstudio": "http://localhost:1234/v1"}
_CARRIED = (
    *("model", "model_auto_compact_token_limit", "model_context_window"),
    *("model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "service_tier"),
)
_RETRY_SETTINGS = ("request_max_retries", "stream_max_retries", "stream_idle_timeout_ms")


class _Stored(msgspec.Struct):
    key: str | None = msgspec.field(default=None, name="OPENAI_API_KEY")


class _Command(msgspec.Struct):
    command: str
    args: list[str] = []


class _Provider(msgspec.Struct):
    name: str = "OpenAI"
    base_url: str | None = None
    env_key: str | None = None
    experimental_bearer_token: str | None = None
    auth: _Command | None = None
    requires_openai_auth: bool = False
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    query_params: dict[str, str] = {}
    request_max_retries: int | None = None
    stream_max_retries: int | None = None
    stream_idle_timeout_ms: int | None = None

    def headers(self, variables: Mapping[str, str]) -> dict[str, str | None]:
        named = {name: variables.get(key) for name, key in self.env_http_headers.items()}
        return {name.lower(): text for name, text in {**self.http_headers, **named}.items() if text}


class _Config(msgspec.Struct):
    model_provider: str = "openai"
    model_providers: dict[str, _Provider] = {}
    openai_base_url: str | None = None
    model: str | None = None
    model_auto_compact_token_limit: int | None = None
    model_context_window: int | None = None
    model_reasoning_effort: str | None = None
    model_reasoning_summary: str | None = None
    model_verbosity: str | None = None
    service_tier: str | None = None

    @property
    def provider(self) -> _Provider:
        name = self.model_provider
        if name == "openai":
            return _Provider(base_url=self.openai_base_url, requires_openai_auth=True)
        if name in _LOCAL:
            return _Provider(name, _LOCAL[name])
        if name not in self.model_providers:
            raise Refusal(
                "auth", "The sandbox cannot use {name}'s provider {id}.", name="Codex", id=name
            )
        return self.model_providers[name]


async def _account(host_info: HostInfo, cli: Cli, relay: str) -> Account:
    config = await _configured(host_info, cli)
    provider, route = config.provider, host_info.route()
    headers = provider.headers(host_info.environment)
    query = f"?{urlencode(provider.query_params)}" if provider.query_params else ""
    key = await _key(host_info, cli, provider)
    if provider.requires_openai_auth and not key:
        raise NoKey(cli.identity)
    headers = {"authorization": key and f"Bearer {key}", **headers}
    model = Endpoint((provider.base_url or _API) + query, route, headers)
    return Account({"model": model}, {}, _files(config, relay))


async def _secrets(host_info: HostInfo, cli: Cli) -> set[str]:
    variables = host_info.environment
    found = {await _stored_key(host_info, cli) or ""}
    for provider in (await _configured(host_info, cli)).model_providers.values():
        found |= accounts.secret_headers(provider.headers(variables))
        found.add(variables.get(provider.env_key or "", ""))
        found.add(provider.experimental_bearer_token or "")
    return found


async def _configured(host_info: HostInfo, cli: Cli) -> _Config:
    path = host_info.home_of(cli) / "config.toml"
    return await accounts.read(path, msgspec.toml.decode, _Config)


async def _key(host_info: HostInfo, cli: Cli, provider: _Provider) -> str | None:
    variables = host_info.environment
    if provider.env_key:
        if not (key := variables.get(provider.env_key, "").strip()):
            raise Refusal(
                "auth",
                "{name} takes its key from {variable}, which is not set.",
                name=cli.identity.name,
                variable=provider.env_key,
            )
        return key
    if provider.auth:
        argv = [provider.auth.command, *provider.auth.args]
        return await accounts.helper_output(argv, variables, host_info.home_of(cli))
    if provider.experimental_bearer_token or not provider.requires_openai_auth:
        return provider.experimental_bearer_token
    return await _stored_key(host_info, cli)


async def _stored_key(host_info: HostInfo, cli: Cli) -> str | None:
    """The same file can hold a subscription, so it is opened only on Codex's word."""
    path, program = host_info.home_of(cli) / LOGIN_FILE, host_info.which(cli.program)
    if not (program and await trio.Path(path).exists()):
        return None
    status = Spawn((program, "login", "status"), "/")
    if "API key" not in await host.output(host_info.environment, status, _STATUS_SECONDS):
        return None
    return (await accounts.read(path, msgspec.json.decode, _Stored)).key


def _files(config: _Config, relay: str) -> dict[str, bytes]:
    """The machine-wide configuration, since the one in its home is Codex's to write."""
    provider = {
        "name": config.provider.name,
        "base_url": f"{relay}/model",
        "wire_api": "responses",
        **{name: getattr(config.provider, name) for name in _RETRY_SETTINGS},
    }
    values = {
        **{name: getattr(config, name) for name in _CARRIED},
        # A provider of our own, because the built-in one tries a WebSocket first.
        "model_provider": "claudex",
        **{f"model_providers.claudex.{name}": value for name, value in provider.items()},
        "chatgpt_base_url": f"{relay}/backend-api",
        "analytics.enabled": False,
        "features.apps": False,
        "features.plugins": False,
        "features.unbounded_connection_retries": False,
    }
    lines = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
        for name, value in values.items()
        if value is not None
    ]
    return {"/etc/codex/config.toml": "".join(lines).encode()}


SIGN_IN = SignIn(
    account=_account,
    secrets=_secrets,
    key_variables=("CODEX_API_KEY", "OPENAI_API_KEY"),
    own_sandbox=own_sandbox.OWN_SANDBOX,
    login_file=LOGIN_FILE,
    tested_version="0.169.0",
    ca_variables=("CODEX_CA_CERTIFICATE",),
    system_folders=("/etc/codex",),
)
