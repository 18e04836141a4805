"""systemd and launchd: the file that each reads, and the commands that each takes."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claudex.protocol.failures import Refusal, os_errors

_RETRY_SECONDS = 10
_STOP_SECONDS = 30  # Engines are given up to 10 s to leave, and then the history is written.


class State(NamedTuple):
    pid: int | None
    words: str  # The manager's own.


class Systemd:
    _UNIT = "claudex.service"

    def __init__(self) -> None:
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        self.path = Path(config, "systemd/user", self._UNIT)

    @staticmethod
    def unit(argv: Sequence[str]) -> bytes:
        """`:` turns $variables off. `mixed` leaves it to Claudex to end its engines in order."""
        words = (re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") for word in argv)
        quoted = '" "'.join(word.replace("\n", r"\n") for word in words)
        return os.fsencode(
            "[Unit]\nDescription=Claudex\nStartLimitIntervalSec=0\n\n"
            f'[Service]\nType=exec\nExecStart=":{quoted}"\n'
            f"Restart=on-failure\nRestartSec={_RETRY_SECONDS}\n"
            f"KillMode=mixed\nTimeoutStopSec={_STOP_SECONDS}\nOOMPolicy=continue\n\n"
            "[Install]\nWantedBy=default.target\n"
        )

    def install(self, argv: Sequence[str]) -> None:
        _write(self.path, self.unit(argv))
        self._do("daemon-reload")
        self._do("enable", self._UNIT)
        self._do("restart", self._UNIT)

    def uninstall(self) -> None:
        self._do("disable", "--now", self._UNIT)
        _write(self.path, None)
        self._do("daemon-reload")

    def state(self) -> State:
        shown = self._do("show", "--property=MainPID,ActiveState,SubState", self._UNIT)
        fields = dict(line.split("=", 1) for line in shown.splitlines())
        return State(int(fields["MainPID"]) or None, "{ActiveState}, {SubState}".format(**fields))

    def advice(self) -> str | None:
        if Path("/var/lib/systemd/linger", os.environ.get("USER", "?")).exists():
            return None
        return "It stops when you log out. To keep it running, run `loginctl enable-linger`."

    def _do(self, *arguments: str) -> str:
        return _run("systemctl", "--user", *arguments).stdout


class Launchd:
    _LABEL = "local.claudex"
    _NOT_LOADED = 113

    def __init__(self) -> None:
        self.path = Path.home() / "Library/LaunchAgents" / f"{self._LABEL}.plist"
        self._domain = f"gui/{os.getuid()}"  # Only there is the login keychain open.
        self._target = f"{self._domain}/{self._LABEL}"

    @classmethod
    def unit(cls, argv: Sequence[str]) -> bytes:
        import plistlib  # Late, as it loads an XML parser.

        return plistlib.dumps(
            {
                "Label": cls._LABEL,
                "ProgramArguments": list(argv),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": _RETRY_SECONDS,
                "ExitTimeOut": _STOP_SECONDS,
                "ProcessType": "Interactive",  # Or the engines' commands would be throttled.
            }
        )

    def install(self, argv: Sequence[str]) -> None:
        self._unload()
        _write(self.path, self.unit(argv))
        _run("launchctl", "enable", self._target)
        _run("launchctl", "bootstrap", self._domain, str(self.path))
        _run("launchctl", "kickstart", self._target)  # Returns once there is a process.

    def uninstall(self) -> None:
        self._unload()
        _write(self.path, None)

    def state(self) -> State:
        printed = self._printed() or "state = not loaded"
        pid, state = (re.search(rf"^\s*{k} = (.+)", printed, re.M) for k in ("pid", "state"))
        return State(int(pid[1]) if pid else None, state[1] if state else "unknown")

    def advice(self) -> str | None:
        return "It runs while you are logged in and the Mac is awake."

    def _printed(self) -> str | None:
        done = _run("launchctl", "print", self._target, allowed=(0, self._NOT_LOADED))
        return None if done.returncode else done.stdout

    def _unload(self) -> None:
        """`bootout` may return before the job has gone, and until then `bootstrap` fails."""
        if self._printed() is None:
            return
        _run("launchctl", "bootout", self._target, allowed=(0, 36))  # "Operation now in progress"
        deadline = time.monotonic() + _STOP_SECONDS + 5
        while self._printed() is not None and time.monotonic() < deadline:
            time.sleep(0.2)


Manager = Systemd | Launchd


def find() -> Manager:
    if shutil.which("launchctl"):
        return Launchd()
    if shutil.which("systemctl"):
        return Systemd()
    raise Refusal(
        "unavailable",
        "Neither systemd nor launchd is here. Have your supervisor run `claudex --no-browser`.",
    )


def _run(*argv: str, allowed: Sequence[int] = (0,)) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode not in allowed:
        cause = done.stderr.strip() or f"status {done.returncode}"
        raise Refusal("unavailable", "`{line}` failed: {cause}", line=" ".join(argv), cause=cause)
    return done


def _write(path: Path, content: bytes | None) -> None:
    with os_errors("storage", "Cannot change {path}: {cause}.", path=path):
        path.unlink(missing_ok=True)
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o644)  # launchd refuses a file that others may write.
            path.write_bytes(content)
