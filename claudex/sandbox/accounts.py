"""The endpoint, model and API key that the user's own CLI would use, for a sandbox."""

import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
import trio

from claudex.protocol import invalid
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Failure, Identity
from claudex.sandbox.network.route import Endpoint

T = TypeVar("T")

_SECRET_HEADER = re.compile(r"key|token|secret|authorization", re.IGNORECASE)
_HELPER_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Account:
    endpoints: Mapping[str, Endpoint]  # These stay outside, at the relay.
    variables: Mapping[str, str]
    files: Mapping[str, bytes] = field(default_factory=dict)


class NoKey(Refusal):
    """The CLI has no credential that the relay may add: it has a subscription, or nothing."""

    def __init__(self, engine: Identity) -> None:
        advice = Failure.of(
            "auth",
            "In this sandbox {name} needs an API key, because Claudex never handles a "
            "subscription's login. Set one and restart Claudex, or build on this machine.",
            name=engine.name,
        )
        super().__init__(advice.kind, advice)


async def read(path: Path, decode: Callable[..., T], shape: type[T]) -> T:
    """One of a CLI's files. If it is missing or empty, every field has its default."""
    content = b""
    try:
        content = await trio.Path(path).read_bytes()
        return decode(content, type=shape) if content.strip() else shape()
    except FileNotFoundError:
        return shape()
    except OSError as error:
        cause = error.strerror
        raise Refusal("auth", "Cannot read {path}: {cause}.", path=path, cause=cause) from error
    except (ValueError, msgspec.DecodeError) as error:
        place = invalid.place_at_fault(path, error, content.decode(errors="replace"))
        raise Refusal("auth", "There is a mistake in {place}.", place=place) from error


async def helper_output(argv: Sequence[str], environment: Mapping[str, str], cwd: Path) -> str:
    """Run the command by which the user's CLI gets its key."""
    key = b""
    try:
        with trio.move_on_after(_HELPER_SECONDS):
            done = await trio.run_process(
                argv, env=environment, cwd=cwd, capture_stdout=True, stderr=subprocess.DEVNULL
            )
            key = done.stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        pass
    if not key:
        raise Refusal("auth", "The command that should print your API key did not. Try it alone.")
    return key.decode(errors="replace")


def secret_headers(headers: Mapping[str, str | None]) -> set[str]:
    return {
        value.removeprefix("Bearer ")
        for name, value in headers.items()
        if value and _SECRET_HEADER.search(name)
    }
