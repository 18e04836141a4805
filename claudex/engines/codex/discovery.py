"""What Codex says about itself: its configuration, models, skills and account."""

from collections.abc import Collection
from typing import Any

from claudex.engines.codex.frames import Wire
from claudex.protocol.engine_info import Billing, EngineInfo, Model, Skill
from claudex.protocol.failures import failure
from claudex.protocol.machine import Setup
from claudex.protocol.workspace import Workspace


class _Provider(Wire, rename=None):
    name: str = ""
    env_key: str | None = None


class Config(Wire, rename=None):
    model: str | None = None
    model_reasoning_effort: str | None = None
    model_provider: str | None = None
    approval_policy: Any = None
    default_permissions: str | None = None
    permissions: dict[str, Any] | None = None
    model_providers: dict[str, _Provider] | None = None
    mcp_servers: dict[str, Any] | None = None


class ConfigRead(Wire):
    config: Config


class _Effort(Wire):
    reasoning_effort: str


class ListedModel(Wire):
    id: str
    display_name: str = ""
    is_default: bool = False
    default_reasoning_effort: str | None = None
    supported_reasoning_efforts: list[_Effort] = []

    @property
    def model(self) -> Model:
        efforts = tuple(effort.reasoning_effort for effort in self.supported_reasoning_efforts)
        return Model(self.id, self.display_name or self.id, efforts)


class ModelList(Wire):
    data: list[ListedModel] = []

    def default(self, config: Config) -> str | None:
        return config.model or next((model.id for model in self.data if model.is_default), None)

    def find(self, name: str | None) -> ListedModel | None:
        return next((model for model in self.data if model.id == name), None)


class _Account(Wire):
    type: str
    email: str | None = None
    plan_type: str | None = None


class AccountRead(Wire):
    account: _Account | None = None
    requires_openai_auth: bool = True


class Initialized(Wire):
    user_agent: str = ""

    @property
    def version(self) -> str:
        return self.user_agent.partition("/")[2].partition(" ")[0]


class ListedSkill(Wire):
    name: str
    path: str
    description: str = ""
    scope: str = ""
    enabled: bool = True


class _SkillError(Wire):
    path: str


class _Skills(Wire):
    errors: list[_SkillError] = []
    skills: list[ListedSkill] = []


class SkillList(Wire):
    data: list[_Skills] = []

    def split(self, workspace: Workspace | None) -> tuple[list[ListedSkill], list[ListedSkill]]:
        """Those that may be used, and those of a folder that is not trusted."""
        found = [skill for entry in self.data for skill in entry.skills if skill.enabled]
        trusted = workspace and workspace.trusted
        untrusted = [skill for skill in found if skill.scope == "repo" and not trusted]
        return [skill for skill in found if skill not in untrusted], untrusted

    def named(self, name: str | None, workspace: Workspace | None) -> ListedSkill | None:
        return next((skill for skill in self.split(workspace)[0] if skill.name == name), None)

    def offered(self, workspace: Workspace | None) -> tuple[Skill, ...]:
        return tuple(Skill(skill.name, skill.description) for skill in self.split(workspace)[0])


class _Hook(Wire):
    key: str
    current_hash: str
    command: str | None = None
    event_name: str = ""
    enabled: bool = True


class _Hooks(Wire):
    hooks: list[_Hook] = []


class HookList(Wire):
    data: list[_Hooks] = []

    @property
    def checks_prompts(self) -> bool:
        hooks = (hook for entry in self.data for hook in entry.hooks)
        return any(hook.enabled and hook.event_name == "userPromptSubmit" for hook in hooks)

    def trust_state(self, commands: Collection[str]) -> dict[str, object]:
        """The `hooks.state` without which our hooks would be skipped in silence."""
        ours = (hook for entry in self.data for hook in entry.hooks if hook.command in commands)
        return {hook.key: {"trusted_hash": hook.current_hash} for hook in ours}


def info(
    setup: Setup, version: str, models: ModelList, config: Config, login: AccountRead
) -> EngineInfo:
    billing = _billing(config, login)
    return EngineInfo(
        setup.engine.provider,
        setup.program,
        version=version,
        billing=billing,
        default_model=models.default(config),
        models=tuple(listed.model for listed in models.data),
        problem=None if billing else failure(setup.engine, "auth"),
    )


def _billing(config: Config, login: AccountRead) -> Billing | None:
    provider = (config.model_providers or {}).get(config.model_provider or "")
    if provider and provider.env_key:
        return Billing.of("api_key", "The API key from {source}", source=provider.env_key)
    if not login.requires_openai_auth:
        return Billing.of("provider", "Your {name} account", name=config.model_provider)
    match login.account:
        case None:
            return None
        case _Account("chatgpt", email, plan):
            owner = f" ({email})" if email else ""
            plan = f"ChatGPT {(plan or '').title()}{owner}"
            return Billing.of("subscription", "Your subscription: {plan}", plan=plan)
        case _Account("apiKey"):
            return Billing.of("api_key", "The API key from {source}", source="codex login")
    return Billing.of("provider", "Your {name} account", name=login.account.type)
