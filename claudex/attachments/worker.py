"""The process that decodes one file: a pickled call comes in, and its outcome goes out.

The kernel holds it to its limits, so they hold inside a library's C code too.
"""

import logging
import pickle
import resource
import sys
import warnings
from contextlib import suppress

from claudex.attachments.faults import Unreadable


def main(max_bytes: int, max_seconds: int) -> None:
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: max_seconds,
        resource.RLIMIT_DATA: max_bytes,
    }
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # It is lower already, or macOS does not take it.
            resource.setrlimit(kind, (limit, limit))
    logging.disable()
    warnings.simplefilter("ignore")
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = function(*arguments)
    except Unreadable as fault:
        outcome = fault
    except MemoryError:
        outcome = Unreadable("cost")
    except ImportError:
        raise
    except Exception:  # For a damaged file, a decoder raises whatever it runs into.
        outcome = Unreadable("damaged")
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
