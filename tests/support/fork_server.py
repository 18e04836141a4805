"""Starts `claudex` by forking a process that has done its imports, which are most of a start.

As a program, this is that process. A child differs from a real start in what /proc says that its
command line and environment were, and in its memory: it has some modules before it needs them, and
frees nothing that would make it copy its parent's pages.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache

_AHEAD = ("claudex.cli.serve", "claudex.builds.actor", "claudex.builds.creation", "httpcore")


@cache
def _channel():
    """The process ends when this closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        argv = [sys.executable, "-P", __file__]
        return ours, subprocess.Popen(argv, env={"LANG": "C.UTF-8"}, stdin=theirs)


class Forked:
    """The part of Popen that tests use."""

    def __init__(self, args, *, env, cwd, stderr):
        self.args, self.returncode = args, None
        self._socket, theirs = socket.socketpair()
        reading, writing = os.pipe()
        with theirs:
            socket.send_fds(_channel()[0], [b"."], [theirs.fileno(), writing, stderr.fileno()])
        os.close(writing)
        self.stdout = os.fdopen(reading)
        self._socket.sendall(json.dumps([args, env, str(cwd)], default=os.fspath).encode() + b"\n")
        self.pid = self._number()

    def _number(self):
        number = self._socket.recv(4)
        assert number, "the fork server has gone"
        return int.from_bytes(number, signed=True)

    def wait(self, timeout=None):
        if self.returncode is None:
            self._socket.settimeout(timeout)
            try:
                self.returncode = self._number()
            except (TimeoutError, BlockingIOError):
                raise subprocess.TimeoutExpired(self.args, timeout) from None
            self._socket.close()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _fork_for_each_request():
    """Returns only in a child, with its descriptors."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while descriptors := socket.recv_fds(channel, 1, 3)[1]:
        if not os.fork():
            channel.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
    raise SystemExit


def _become_claudex(caller, stdout, stderr):
    """Forks once more, so that a parent is left to report the exit status."""
    with socket.socket(fileno=caller) as caller, caller.makefile() as lines:
        args, env, cwd = json.loads(lines.readline())
        if pid := os.fork():
            os.close(stdout)
            with suppress(BrokenPipeError):
                caller.sendall(pid.to_bytes(4))
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                caller.sendall(status.to_bytes(4, signed=True))
            os._exit(0)
    for number, descriptor in enumerate((stdout, stderr), 1):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = args


def _leave(statuses):
    """After the threads and the other exit handlers, and before the modules are taken apart."""
    if statuses and isinstance(statuses[0], int):
        sys.stdout.flush()
        os._exit(statuses[0])


if __name__ == "__main__":
    gc.disable()
    atexit.register(_leave, statuses := [])
    for name in _AHEAD:
        importlib.import_module(name)
    from claudex.__main__ import main

    gc.collect()
    gc.unfreeze = lambda: None
    _become_claudex(*_fork_for_each_request())
    try:
        main()
    except SystemExit as ending:
        statuses.append(ending.code)
        raise
