"""Which model turns speech into text."""

from dataclasses import dataclass
from pathlib import Path

from claudex.protocol.setting_values import Values

NAMES = ("CLAUDEX_SPEECH_MODEL",)
DEFAULT_MODEL = "large-v3-turbo"


@dataclass(frozen=True, slots=True)
class SpeechSettings:
    model: str = DEFAULT_MODEL  # A name, or the absolute path of a folder.


def read(values: Values) -> SpeechSettings:
    model = values.get("CLAUDEX_SPEECH_MODEL", "").strip() or DEFAULT_MODEL
    if model.startswith((".", "~")) or Path(model).is_dir():
        model = str(Path(model).expanduser().absolute())
    return SpeechSettings(model)
