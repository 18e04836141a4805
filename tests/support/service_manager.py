"""Doubles of `systemctl --user` and `launchctl`, run as `python service_manager.py NAME ARGS`.

Each starts what the installed file says, with as little environment as the real one gives.
Their state is in ~/manager.json. With ~/no-session, there is no manager to talk to.
"""

import json
import os
import plistlib
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

HOME = Path.home()
STATE = HOME / "manager.json"
UNIT = HOME / ".config/systemd/user/claudex.service"
DOMAIN = f"gui/{os.getuid()}"
TARGET = f"{DOMAIN}/local.claudex"


def fail(status, words):
    print(words, file=sys.stderr)
    sys.exit(status)


def process(state):
    with suppress(psutil.Error, KeyError):
        found = psutil.Process(state["pid"])
        if found.status() != psutil.STATUS_ZOMBIE and found.create_time() == state["born"]:
            return found
    return None


def start(state):
    environment = {"HOME": str(HOME), "PATH": str(HOME / "nothing")}
    with (HOME / "journal").open("a") as journal:
        child = subprocess.Popen(
            state["argv"], env=environment, cwd="/", stdout=journal, stderr=journal
        )
    state |= {"pid": child.pid, "born": psutil.Process(child.pid).create_time()}


def stop(state, wait):
    if found := process(state):
        found.terminate()
    while wait and process(state):
        psutil.wait_procs([found], 0.05)


def systemctl(state, arguments):
    match arguments:
        case _ if (HOME / "no-session").exists():
            fail(1, "Failed to connect to bus: No medium found")
        case ["--user", "daemon-reload"]:
            lines = UNIT.read_text().splitlines() if UNIT.exists() else []
            starts = [line for line in lines if line.startswith("ExecStart=")]
            text = "".join(starts).removeprefix("ExecStart=").replace("%%", "%")
            state["argv"] = [word.removeprefix(":") for word in shlex.split(text)]
        case ["--user", "show", "--property=MainPID,ActiveState,SubState", "claudex.service"]:
            found = process(state)
            words = ("active", "running") if found else ("activating", "auto-restart")
            print(
                "MainPID={}\nActiveState={}\nSubState={}".format(found.pid if found else 0, *words)
            )
        case _ if not (UNIT.exists() and state.get("argv")):
            fail(5, "Unit claudex.service not found.")
        case ["--user", "enable", "claudex.service"]:
            state["enabled"] = True
        case ["--user", "restart", "claudex.service"]:
            stop(state, wait=True)
            start(state)
        case ["--user", "disable", "--now", "claudex.service"]:
            stop(state, wait=True)
            state["enabled"] = False
        case _:
            fail(1, f"Unknown command verb {arguments}.")


def launchctl(state, arguments):
    found = process(state)
    loaded = state.get("enabled") or found  # A job that is booted out stays until it has exited.
    match arguments:
        case _ if (HOME / "no-session").exists():
            fail(125, "Could not print domain: 125: Domain does not support specified action")
        case ["enable", target] if target == TARGET:
            pass
        case ["bootstrap", domain, path] if domain == DOMAIN:
            if loaded or Path(path).stat().st_mode & 0o022:
                fail(5, "Bootstrap failed: 5: Input/output error")
            state["argv"] = plistlib.loads(Path(path).read_bytes())["ProgramArguments"]
            state["enabled"] = True
            start(state)
        case [_, target] if target != TARGET or not loaded:
            fail(113, 'Could not find service "local.claudex" in domain for user gui')
        case ["print", _]:
            lines = f"state = running\n\tpid = {found.pid}" if found else "state = not running"
            print(f"{TARGET} = {{\n\ttype = LaunchAgent\n\t{lines}\n}}")
        case ["kickstart", _]:
            found or start(state)
        case ["bootout", _]:
            stop(state, wait=False)
            state["enabled"] = False
        case _:
            fail(64, f"Unrecognized subcommand: {arguments}")


if __name__ == "__main__":
    kept = json.loads(STATE.read_text()) if STATE.exists() else {}
    {"systemctl": systemctl, "launchctl": launchctl}[sys.argv[1]](kept, sys.argv[2:])
    STATE.write_text(json.dumps(kept))
