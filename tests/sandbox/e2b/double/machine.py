"""The images and sandboxes of the double: root folders, and bubblewraps that run in them."""

import secrets
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from claudex.sandbox import installed
from claudex.sandbox.e2b import image
from tests.support.world import PROGRAMS, alive

TOOLS = {
    "python3": installed.PYTHON,
    **{name: Path(shutil.which(name)).resolve() for name in ("node", "npm")},
}
# No registry can be reached, so in a template's build these two only do what the rest needs.
STAND_INS = {
    "apt-get": 'echo "apt-get $*"',
    "npm": f"""
        [ "$2" = --global ] || exec mkdir node_modules
        case "$*" in *claude-code@*) ln -s {PROGRAMS["claude"]} "$4/bin/claude" ;; esac
        case "$*" in *codex@*) ln -s {PROGRAMS["codex"]} "$4/bin/codex" ;; esac
    """,
}
# --die-with-parent follows the thread that spawns, so that thread must last.
SPAWNER = ThreadPoolExecutor(1)


def bwrap(root):
    argv = [shutil.which("bwrap"), "--unshare-all", "--uid", "1000", "--gid", "1000"]
    argv += ["--die-with-parent", "--new-session", "--bind", root, "/"]
    argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    shown = [*map(Path, ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"))]
    shown += [*installed.runtimes(None, Path.home())[0], TOOLS["node"]]
    for program in (TOOLS["npm"], *PROGRAMS.values()):
        shown += installed.package(Path(program).resolve())
    for path in shown:
        if path == Path("/usr") or not path.is_relative_to("/usr"):
            argv += ["--ro-bind-try", path, path]
    return argv


def build_image(root, steps, log, stand_ins=STAND_INS):
    """Run a template's steps in a new root folder. Gives the reason if one fails."""
    for folder in ("etc", "stand-ins", "home", image.PROGRAMS[1:]):
        (root / folder).mkdir(parents=True)
    (root / "etc/passwd").write_text("user:x:1000:1000::/home:/bin/bash\n")
    (root / "etc/group").write_text("user:x:1000:\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    for name, program in TOOLS.items():
        (root / image.PROGRAMS[1:] / name).symlink_to(program)
    for name, text in stand_ins.items():
        (root / "stand-ins" / name).write_text(f"#!/bin/sh\n{text}\n")
        (root / "stand-ins" / name).chmod(0o700)
    for number, step in enumerate(steps, 1):
        assert step["type"] == "RUN", step
        log(f"[{number}/{len(steps)}] RUN {step['args'][0][:70]}")
        done = subprocess.run(
            [*bwrap(root), "bash", "-c", step["args"][0]],
            env={"PATH": "/stand-ins:/usr/bin:/bin", "HOME": "/tmp"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for line in done.stdout.splitlines():
            log(line)
        if done.returncode:
            return f"step {number} ended with exit status {done.returncode}"
    return None


class Machine:
    """`packages` is a folder that takes the place of those that the image would hold."""

    def __init__(self, folder, template, packages, request):
        self.id = f"i{secrets.token_hex(10)}"
        self.request = request
        self.root = folder / self.id
        self.tokens = {name: secrets.token_hex(8) for name in ("envd", "traffic")}
        self.state = "running"
        self.ends_at = time.monotonic() + request["timeout"]
        self.streams = set()
        shutil.copytree(template, self.root, symlinks=True)
        with socket.create_server(f"\0{self.id}", family=socket.AF_UNIX, backlog=256) as listener:
            argv = [*bwrap(self.root), "--ro-bind", packages, "/node_modules"]
            argv += ["--ro-bind", Path(__file__).with_name("envd.py"), "/envd.py"]
            argv += [TOOLS["python3"], "-I", "-S", "/envd.py", str(listener.fileno())]
            self._bwrap = SPAWNER.submit(
                subprocess.Popen,
                argv,
                env={"PATH": "/usr/bin:/bin", **request.get("envVars", {})},
                stdin=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            ).result()

    def dial(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(f"\0{self.id}")
        return connection

    def processes(self):
        return alive(psutil.Process(self._bwrap.pid).children(recursive=True))

    def running(self, word):
        """Its processes that have this word on their command line."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] if word in " ".join(process.cmdline()) else []
        return found

    def cut(self):
        """Drop every connection to it. Its processes go on."""
        for stream in list(self.streams):
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)

    def pause(self):
        self.state = "paused"
        self._each(psutil.Process.suspend)
        self.cut()

    def resume(self, timeout):
        if self.state == "paused":
            self._each(psutil.Process.resume)
        self.ends_at = time.monotonic() + timeout
        self.state = "running"

    def kill(self):
        self.state = "killed"
        self.cut()
        self._each(psutil.Process.kill)
        self._bwrap.kill()
        self._bwrap.wait()

    def _each(self, act):
        for process in self.processes():
            with suppress(psutil.Error):
                act(process)
