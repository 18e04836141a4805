"""`claudex service`, with doubles of the managers. No real one is on the PATH."""

import json
import plistlib
import re
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

from claudex.cli.service import log
from claudex.cli.service.managers import Launchd, Systemd
from tests.support import service_manager
from tests.support.api import Api
from tests.support.proxy import free_ports
from tests.support.world import PROGRAMS

ODD = ["/bin/sh", "/ho me/\"%h\" $HOME \\ 'x' ; é\n#.json"]


class Machine:
    """One whose CLIs are found only on the shell's PATH, through a link that fnm made."""

    def __init__(self, world, manager):
        self.world = world
        self.link = world.root / "fnm_multishells"
        (folder := world.root / "bin").mkdir()
        self.link.symlink_to(folder)
        (tools := world.root / "tools").mkdir()
        double = shlex.join([sys.executable, "-P", service_manager.__file__, manager])
        (tools / manager).write_text(f'#!/bin/sh\nexec {double} "$@"\n')
        (tools / manager).chmod(0o755)
        for name, program in PROGRAMS.items():
            (folder / name).symlink_to(program)
            del world.env[f"{name.upper()}_PATH"]
        world.env |= {"PATH": f"{self.link}:{tools}", "SSH_AUTH_SOCK": "/gone", "ODD": "\udcff"}
        (self.port,) = free_ports(1)

    def install(self, *flags):
        return self.world.run("service", "install", "--port", self.port, *flags)

    @property
    def state(self):
        path = self.world.home / "manager.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def files(self, *patterns):
        return [path for pattern in patterns for path in self.world.home.rglob(pattern)]

    @property
    def installed(self):
        return self.files("claudex.service", "local.claudex.plist", "service.json")


@pytest.fixture(params=["systemctl", "launchctl"])
def machine(world, request):
    yield (machine := Machine(world, request.param))
    service_manager.stop(machine.state, wait=True)


def page_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return Api(*re.search(r"Page +(\S+)", done.stdout)[1].split("/#token="))


def test_it_is_installed_runs_the_shells_clis_is_restarted_and_removed(machine, world):
    assert "No service is installed" in world.run("service", "status").stderr
    api = page_of(machine.install("--live"))
    assert machine.state["enabled"]
    machine.link.unlink()
    assert [api.say("Hello", name).text for name in PROGRAMS] == ["re: Hello"] * 2

    unit, saved = machine.installed
    assert "dummy-key" not in unit.read_text()
    assert saved.stat().st_mode & 0o777 == 0o600
    assert "SSH_AUTH_SOCK" not in saved.read_text()
    first = machine.state["pid"]
    assert len(page_of(machine.install("--live")).turns()) == 2
    assert machine.state["pid"] != first
    assert "Serving http://127.0.0.1" in (status := world.run("service", "status")).stdout
    assert page_of(status).token == api.token

    assert world.run("service", "uninstall").returncode == 0
    assert not (machine.installed or machine.state["enabled"])
    assert not service_manager.process(machine.state)
    logs = "".join(path.read_text() for path in machine.files("claudex.log", "journal"))
    assert logs.count("Stopped") == 2
    assert api.token not in logs and "Traceback" not in logs


def test_what_keeps_it_from_starting_is_said(machine, world):
    (world.home / "no-session").touch()
    assert re.match(r"Error: `\w+ctl .*` failed: ", machine.install().stderr)
    (world.home / "no-session").unlink()
    server = world.serve()
    assert "Stop that first" in machine.install().stderr
    assert machine.installed == []
    server.close()
    with socket.create_server(("127.0.0.1", machine.port)):
        done = machine.install()
    assert done.returncode == 1
    assert "not serving" in done.stdout and "another program is using it" in done.stdout


def test_without_a_manager_it_says_what_to_do(world):
    world.env["PATH"] = str(world.home)
    done = world.run("service", "install")
    assert (done.returncode, "Neither systemd nor launchd" in done.stderr) == (1, True)


def test_the_systems_own_verifier_accepts_the_file(tmp_path):
    """It only reads the file. systemd's also prints the command as it understood it."""
    (plist := tmp_path / "local.claudex.plist").write_bytes(Launchd.unit(ODD))
    assert plistlib.loads(plist.read_bytes())["ProgramArguments"] == ODD
    if sys.platform == "darwin":
        subprocess.run(["plutil", "-lint", plist], check=True)
        return

    def verify(content, **variables):
        (tmp_path / "claudex.service").write_bytes(content)
        environment = {"HOME": tmp_path, "XDG_RUNTIME_DIR": tmp_path, "LANG": "C.UTF-8"}
        argv = [shutil.which("systemd-analyze"), "--user", "verify", tmp_path / "claudex.service"]
        return subprocess.run(argv, env=environment | variables, capture_output=True, text=True)

    done = verify(unit := Systemd.unit(ODD))
    assert (done.returncode, done.stderr) == (0, "")
    assert "often" in verify(unit.replace(b"Restart=on-failure", b"Restart=often")).stderr
    understood = re.search("Command Line: (.*)", verify(unit, SYSTEMD_LOG_LEVEL="debug").stdout)[1]
    assert understood == r'''/bin/sh "/ho me/\"%h\" \$HOME \\ 'x' ; é\n#.json"'''


def test_the_log_is_bounded_and_keeps_the_last_words_of_a_crash(tmp_path):
    script = """
import logging, pathlib, sys
from claudex.cli.service import log
with log.capturing(pathlib.Path(sys.argv[1])):
    for size in [9_000] * 600 + [5_000_000]:
        logging.getLogger("claudex.engine").warning("x" * size)
    raise ValueError("the end")
"""
    path = tmp_path / "logs/claudex.log"
    done = subprocess.run([sys.executable, "-c", script, path], env={}, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    sizes = [file.stat().st_size for file in path.parent.iterdir()]
    assert len(sizes) == log.OLDER_FILES + 1 and max(sizes) <= log.MAX_BYTES
    assert "ValueError: the end" in "".join(log.last_lines(path))
