"""How a session's next prompt will go, and the config options by which the editor changes that."""

from collections.abc import Mapping

from msgspec.structs import replace

from claudex.editor.rpc import Json
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider, Record
from claudex.protocol.turns import Access

_DEFAULT = "default"
_ACCESS = {"read": "Read only", "ask": "Ask first", "edit": "Edit files", "full": "Full access"}


class Choices(Record, frozen=True):
    """Spelt as a send's fields. A plain chat has no `access`."""

    provider: Provider
    model: str | None = None
    effort: str | None = None
    access: Access | None = "ask"
    plan: bool = False
    failover: bool = False


def listed(
    choices: Choices, names: Mapping[Provider, str], infos: Mapping[Provider, EngineInfo]
) -> list[Json]:
    """An engine's models are listed once it has been chosen, since asking starts a process."""
    models: dict[str, str] = {}
    for provider, name in names.items():
        known = infos[provider].models if provider in infos else ()
        models |= {provider: name} | {f"{provider}/{m.id}": f"{name}: {m.name}" for m in known}
    current = f"{choices.provider}/{choices.model}" if choices.model else choices.provider
    models.setdefault(current, f"{names.get(choices.provider, choices.provider)}: {choices.model}")
    found = [_select("model", "Engine and model", current, models, "model")]
    if efforts := _efforts(choices, infos.get(choices.provider)):
        levels = {_DEFAULT: "Default effort"} | {effort: effort for effort in efforts}
        found.append(
            _select("effort", "Effort", choices.effort or _DEFAULT, levels, "thought_level")
        )
    if choices.access:
        mode = "plan" if choices.plan else choices.access
        found.append(_select("mode", "Access", mode, _ACCESS | {"plan": "Plan first"}, "mode"))
    switch = {"off": "No failover", "on": "Fail over"}
    return [*found, _select("failover", "Failover", "on" if choices.failover else "off", switch)]


def changed(choices: Choices, offered: list[Json], option_id: str, value: str) -> Choices:
    """Any model of a listed engine will do: an editor may remember one from an earlier run."""
    values = {each["id"]: [option["value"] for option in each["options"]] for each in offered}
    if option_id not in values:
        raise Refusal("bad_request", "The options are: {names}.", names=", ".join(values))
    provider, _, model = value.partition("/")
    if (provider if option_id == "model" else value) not in values[option_id]:
        allowed = ", ".join(values[option_id])
        raise Refusal("bad_request", "{id} must be one of: {names}.", id=option_id, names=allowed)
    fields: dict[str, Json] = {
        "model": {"provider": provider, "model": model or None, "effort": None},
        "effort": {"effort": None if value == _DEFAULT else value},
        "mode": {"plan": True} if value == "plan" else {"plan": False, "access": value},
        "failover": {"failover": value == "on"},
    }
    return replace(choices, **fields[option_id])


def _efforts(choices: Choices, info: EngineInfo | None) -> list[str]:
    models = (
        [m for m in info.models if m.id == (choices.model or info.default_model)] if info else []
    )
    return [effort for effort in (*(models[0].efforts if models else ()), choices.effort) if effort]


def _select(
    option_id: str, name: str, current: str, values: Mapping[str, str], category: str | None = None
) -> Json:
    options = [{"value": value, "name": label} for value, label in values.items()]
    select = {"type": "select", "id": option_id, "name": name, "currentValue": current}
    return select | {"options": options} | ({"category": category} if category else {})
