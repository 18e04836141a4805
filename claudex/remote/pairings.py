"""The codes that admit a new device: each is good once, for a few minutes. No I/O."""

import math
import re
import secrets
import unicodedata
from collections import deque

from claudex.actors.devices import digest
from claudex.protocol.failures import Refusal

SECONDS = 300
MAX_OPEN = 10
GUESSES = 10
GUESS_SECONDS = 60

# Crockford's base 32, which has no letter that is easily taken for a digit. A code has 60 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOK_ALIKES = str.maketrans("OIL", "011")


class Pairings:
    """Wrong guesses are counted for all clients as one, since a proxy hides who is who."""

    def __init__(self) -> None:
        self._open: deque[tuple[str, float]] = deque(maxlen=MAX_OPEN)  # A hash, and its expiry.
        self._misses: deque[float] = deque(maxlen=GUESSES)

    def begin(self, now: float) -> str:
        """A new code. Only the owner gets here, so it also lifts a lock-out."""
        code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
        self._open.append((_hashed(code), now + SECONDS))
        self._misses.clear()
        return code

    def redeem(self, code: str, now: float) -> None:
        """Use the code up, or raise a Refusal. During a lock-out the right one is refused too."""
        if len(self._misses) == GUESSES and (wait := self._misses[0] + GUESS_SECONDS - now) > 0:
            raise Refusal(
                "too_many",
                "Too many wrong codes were tried. Wait {seconds} s, or make a new code.",
                seconds=math.ceil(wait),
            )
        wanted = _hashed(code)
        for hashed, expiry in self._open:
            if secrets.compare_digest(hashed, wanted) and now < expiry:
                return self._open.remove((hashed, expiry))
        self._misses.append(now)
        raise Refusal(
            "unauthorized",
            "That code is wrong, used or expired. Run `claudex pair` for a new one.",
        )


def _hashed(code: str) -> str:
    """However it was typed: in either case, at full width, with or without its dashes."""
    plain = unicodedata.normalize("NFKC", code).upper().translate(_LOOK_ALIKES)
    return digest(re.sub(r"[^0-9A-Z]", "", plain))
