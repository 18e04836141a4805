"""How the service is started: the flags and the shell's variables that it was installed with.

A service inherits almost nothing, and shells' start-up files cannot be relied on to run without a
terminal. The variables may hold keys, so they are in a private file, and not in the unit.
"""

import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
import platformdirs

from claudex import settings as configuration
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Record
from claudex.settings import Settings

# They describe one terminal or one login. Where the service manager has its own, those count.
_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|PS[0-9]|COLUMNS|LINES|TMPDIR|TMUX.*|STY|(COLOR|I)?TERM(_.*)?|GPG_TTY|WINDOWID"
    r"|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_.*|XDG_(RUNTIME_DIR|SEAT|VTNR|SESSION_.*)"
    r"|SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION|TTY)|INVOCATION_ID|JOURNAL_STREAM|XPC_.*"
    r"|SECURITYSESSIONID|VSCODE_.*|BASH_FUNC_.*"
)


class Launch(Record, frozen=True):
    mode: str | None
    port: int
    data_dir: str
    env_file: str | None
    log: str
    environment: dict[str, str]

    def settings(self, environment: Mapping[str, str]) -> Settings:
        return configuration.load(
            environment,
            mode=self.mode,
            port=self.port,
            data_dir=Path(self.data_dir),
            env_file=Path(self.env_file) if self.env_file else None,
        )


def path() -> Path:
    return platformdirs.user_config_path("claudex") / "service.json"


def argv() -> list[str]:
    return [sys.executable, "-P", "-m", "claudex", "service", "run", str(path())]


def capture(settings: Settings, env_file: Path | None) -> Launch:
    kept = {name: text for name, text in os.environ.items() if not _OF_THE_SESSION.fullmatch(name)}
    folders = (_lasting(each) for each in os.get_exec_path() if each.startswith("/"))
    return Launch(
        settings.mode,
        settings.port,
        str(settings.data_dir),
        str(env_file.absolute()) if env_file else None,
        str(platformdirs.user_log_path("claudex") / "claudex.log"),
        kept | {"PATH": os.pathsep.join(dict.fromkeys(folders))},
    )


def save(launch: Launch) -> None:
    # Unlike msgspec, this keeps a value that is not UTF-8.
    text = json.dumps(msgspec.to_builtins(launch), indent=2)
    with _errors(file := path()):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.chmod(0o600)
        file.write_text(text)


def load(file: Path) -> Launch:
    try:
        with _errors(file):
            return msgspec.convert(json.loads(file.read_bytes()), Launch)
    except ValueError as error:
        raise Refusal(
            "bad_request",
            "{file} is damaged: {cause}. Run `claudex service install` again.",
            file=file,
            cause=error,
        ) from error


def forget() -> None:
    with _errors(path()):
        path().unlink(missing_ok=True)


def _lasting(folder: str) -> str:
    """fnm gives each shell a link of its own to Node's folder, which a reboot removes."""
    return os.path.realpath(folder) if "fnm_multishells" in folder else folder


def _errors(file: Path) -> AbstractContextManager[None]:
    return os_errors("storage", "Cannot use {file}: {cause}.", file=file)
