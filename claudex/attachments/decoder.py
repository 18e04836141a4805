"""Decoding in a process of its own, since a small file can cost gigabytes or hours.

A thread could be neither bounded nor stopped, and would keep the memory that it had used.
"""

import logging
import pickle
import signal
import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple, cast

import trio

from claudex.attachments.faults import Unreadable

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MAX_BYTES = 275_000_000  # With the libraries' own code, 300 MB.
MAX_SECONDS = 20  # Of processor time, so that a busy machine refuses nothing more.

_AT_ONCE = trio.CapacityLimiter(2)


async def run(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Raises Unreadable. Cancelling ends the process."""
    worker = (sys.executable, "-P", "-m", "claudex.attachments.worker")
    async with _AT_ONCE:
        done = await trio.run_process(
            [*worker, str(MAX_BYTES), str(MAX_SECONDS)],
            stdin=pickle.dumps((function, arguments)),
            capture_stdout=True,
            capture_stderr=True,
            check=False,
        )
    if -done.returncode in (signal.SIGXCPU, signal.SIGKILL):
        raise Unreadable("cost")
    if done.returncode:
        log.error("Decoding ended with %d: %s", done.returncode, done.stderr[-2000:])
        raise Unreadable("damaged")
    if isinstance(outcome := pickle.loads(done.stdout), Unreadable):
        raise outcome
    return cast(T, outcome)
