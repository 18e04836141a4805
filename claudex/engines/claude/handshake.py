"""What Claude Code says about itself once it has started."""

from typing import Any

import msgspec
from msgspec import Struct

from claudex.protocol.engine_info import Billing, EngineInfo, Model, Skill
from claudex.protocol.failures import failure
from claudex.protocol.machine import Setup

# Its other built-in commands act on the session or the terminal, behind our back.
_BUILT_IN = ("code-review", "init", "security-review", "simplify", "verify")


class _Command(Struct):
    name: str
    description: str = ""
    builtin: bool = False
    aliases: list[str] = []

    @property
    def usual_name(self) -> str:
        """A shared skill keeps the name that it has on its own engine, where that is free."""
        short = self.name.removeprefix("shared:")
        return short if short in self.aliases else self.name


class _Account(Struct, rename="camel"):
    token_source: str | None = None
    api_key_source: str | None = None
    api_provider: str = "firstParty"
    subscription_type: str | None = None
    email: str | None = None


class _Model(Struct, rename="camel"):
    value: str
    display_name: str = ""
    resolved_model: str = ""
    supported_effort_levels: tuple[str, ...] = ()


class _Applied(Struct):
    model: str | None = None


class Handshake(Struct):
    """The answers to `initialize` and `get_settings`, merged."""

    account: _Account = msgspec.field(default_factory=_Account)
    models: list[_Model] = []
    commands: list[_Command] = []
    claude_code_version: str | None = None
    applied: _Applied = msgspec.field(default_factory=_Applied)

    @classmethod
    def read(cls, fields: dict[str, Any]) -> "Handshake":
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError:
            return cls()

    @property
    def skills(self) -> tuple[Skill, ...]:
        offered = (c for c in self.commands if not c.builtin or c.name in _BUILT_IN)
        return tuple(Skill(command.usual_name, command.description) for command in offered)

    @property
    def renews_credential(self) -> bool:
        """A login, a key helper and a cloud provider can each give a new one. A key is fixed."""
        account = self.account
        source = account.api_key_source or account.token_source
        if account.api_provider != "firstParty" or source in ("claude.ai", "apiKeyHelper"):
            return True
        return bool(account.subscription_type) and source in (None, "none")

    @property
    def subscribed(self) -> bool:
        billing = _billing(self.account)
        return billing is not None and billing.kind == "subscription"

    def model(self, name: str | None) -> Model | None:
        for model in self.models:
            if model.value != "default" and name in (model.value, model.resolved_model):
                return Model(model.value, model.display_name, model.supported_effort_levels)
        return None

    def info(self, setup: Setup) -> EngineInfo:
        billing = _billing(self.account)
        default = self.model(self.applied.model)
        return EngineInfo(
            setup.engine.provider,
            setup.program,
            version=self.claude_code_version,
            billing=billing,
            default_model=default.id if default else self.applied.model,
            models=tuple(filter(None, (self.model(model.value) for model in self.models))),
            problem=None if billing else failure(setup.engine, "auth"),
            commands=self.skills,
        )


def _billing(account: _Account) -> Billing | None:
    """In the CLI's own order: a cloud provider, then a key, then a login."""
    key, plan = account.api_key_source, account.subscription_type
    if account.api_provider != "firstParty":
        return Billing.of("provider", "Your {name} account", name=account.api_provider)
    if key and account.token_source == "claude.ai":
        return Billing.of("api_key", "The API key from {source}, not your subscription", source=key)
    if plan and not key:
        plan += f" ({account.email})" if account.email else ""
        return Billing.of("subscription", "Your subscription: {plan}", plan=plan)
    if not key and account.token_source in ("claude.ai", "CLAUDE_CODE_OAUTH_TOKEN"):
        return Billing.of("subscription", "Your subscription: {plan}", plan="Claude")
    if (source := key or account.token_source) not in (None, "none"):
        return Billing.of("api_key", "The API key from {source}", source=source)
    return None
