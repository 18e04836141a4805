"""The browser that checks a build's pages."""

import os
import shutil
from collections.abc import Mapping

from claudex.protocol.failures import Refusal
from claudex.protocol.setting_values import Values

NAMES = ("CLAUDEX_BROWSER",)

_APPS = ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser")
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "microsoft-edge", "brave-browser"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _APPS),
)


def read(values: Values) -> tuple[str, ...]:
    """The programs to look for, best first."""
    if not (named := values.get("CLAUDEX_BROWSER")):
        return _PROGRAMS
    if named != "off" and not shutil.which(named):
        raise Refusal("bad_request", "CLAUDEX_BROWSER must be `off`, or a program that exists.")
    return () if named == "off" else (named,)


def find_browser(programs: tuple[str, ...], environment: Mapping[str, str]) -> str | None:
    path = environment.get("PATH", os.defpath)
    return next(filter(None, (shutil.which(program, path=path) for program in programs)), None)
