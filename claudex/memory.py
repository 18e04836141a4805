"""Returns freed memory to the system. glibc would keep all of it that lies below a live block."""

import ctypes


def release() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
