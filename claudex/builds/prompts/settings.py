"""Where a build's prompts come from."""

from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from claudex.protocol.setting_values import Values, url, word

NAMES = (
    *("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY", "LANGFUSE_BASE_URL", "LANGFUSE_HOST"),
    *("CLAUDEX_RUN_PROMPT", "CLAUDEX_COORDINATOR_PROMPT", "CLAUDEX_PROMPTS_DIR"),
)


@dataclass(frozen=True, slots=True)
class PromptSettings:
    """`run` and `coordinator` are each a Langfuse label, or a version in digits."""

    public_key: str | None = None
    secret_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    run: str = "production"
    coordinator: str = "production"
    folder: Path | None = None
    folder_named: bool = False  # Then it is a mistake for it to be missing.


def read(values: Values) -> PromptSettings:
    named = values.get("CLAUDEX_PROMPTS_DIR")
    folder = Path(named or platformdirs.user_config_path("claudex") / "prompts")
    return PromptSettings(
        word(values, "LANGFUSE_PUBLIC_KEY"),
        word(values, "LANGFUSE_SECRET_KEY"),
        url(values, "LANGFUSE_BASE_URL") or url(values, "LANGFUSE_HOST"),
        word(values, "CLAUDEX_RUN_PROMPT") or "production",
        word(values, "CLAUDEX_COORDINATOR_PROMPT") or "production",
        folder.expanduser().absolute(),
        bool(named),
    )
