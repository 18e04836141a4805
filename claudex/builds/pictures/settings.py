"""The services that can fill a build's image slots."""

from dataclasses import dataclass, field

from claudex.protocol.setting_values import Values, count, url, word

NAMES = (
    "CLAUDEX_OPENVERSE_URL",
    *("CLAUDEX_IMAGE_URL", "CLAUDEX_IMAGE_KEY", "CLAUDEX_IMAGE_MODEL", "CLAUDEX_IMAGE_CAP"),
)


@dataclass(frozen=True, slots=True)
class ImageSettings:
    openverse_url: str | None = None
    url: str | None = None
    key: str | None = field(default=None, repr=False)
    model: str | None = None
    cap: int = 12


def read(values: Values) -> ImageSettings:
    cap = count(values, "CLAUDEX_IMAGE_CAP")
    return ImageSettings(
        url(values, "CLAUDEX_OPENVERSE_URL"),
        url(values, "CLAUDEX_IMAGE_URL"),
        word(values, "CLAUDEX_IMAGE_KEY"),
        word(values, "CLAUDEX_IMAGE_MODEL"),
        12 if cap is None else cap,
    )
