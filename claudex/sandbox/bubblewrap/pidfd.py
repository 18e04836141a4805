"""Descriptors of processes, by system call: a Python from conda has no `os.pidfd_open`."""

import ctypes
import os
import signal

import trio

_SEND_SIGNAL, _OPEN = 424, 434  # The same on every architecture that the CLIs run on.


def of(pid: int) -> int:
    return _call(_OPEN, pid, 0)


def kill(descriptor: int) -> None:
    _call(_SEND_SIGNAL, descriptor, signal.SIGKILL, 0, 0)


async def wait_and_close(descriptor: int) -> None:
    try:
        await trio.lowlevel.wait_readable(descriptor)
    finally:
        trio.lowlevel.notify_closing(descriptor)
        os.close(descriptor)


def _call(*numbers: int) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
