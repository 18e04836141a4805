"""Room for many sockets and pipes. macOS starts a program with a limit of 256 open files."""

import resource
from contextlib import suppress

WANTED = 10_240  # The most that macOS allows a process, though it calls its hard limit unlimited.


def raise_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED if hard == resource.RLIM_INFINITY else min(WANTED, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):  # An administrator's lower limit stands.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
