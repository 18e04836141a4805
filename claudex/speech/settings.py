"""Which model turns speech into text."""

from pathlib import Path

import msgspec

from claudex.protocol.setting_values import Values

NAMES = ("CLAUDEX_SPEECH_MODEL",)
DEFAULT_MODEL = "large-v3-turbo"


class SpeechSettings(msgspec.Struct, frozen=True):
    model: str = DEFAULT_MODEL  # A name, or the absolute path of a folder.


def read(values: Values) -> SpeechSettings:
    model = values.get("CLAUDEX_SPEECH_MODEL", "").strip() or DEFAULT_MODEL
    if model.startswith((".", "~")) or Path(model).is_dir():
        model = str(Path(model).expanduser().absolute())
    return SpeechSettings(model)
