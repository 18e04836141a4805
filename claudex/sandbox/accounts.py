"""The endpoint, model and credential that the user's own CLI would use, for a sandbox."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Identity
from claudex.sandbox.network.relay import Endpoint

T = TypeVar("T")

_SECRET_HEADER = re.compile(r"key|token|secret|authorization", re.IGNORECASE)
_HELPER_SECONDS = 60
_LOGIN_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class Account:
    endpoints: Mapping[str, Endpoint]  # These stay outside, at the relay.
    variables: Mapping[str, str]
    files: Mapping[str, bytes] = field(default_factory=dict)
    login: Path | None = None  # A subscription's file, which belongs in the engine's home.
    hosts: Sequence[str] = ()  # What the CLI must reach by itself to keep that login fresh.


def signed_out(engine: Identity) -> Refusal:
    return Refusal(
        "auth",
        "{name} needs a sign-in of its own for builds, because your usual one is kept out of the "
        "sandbox. Run `claudex login {engine}` in a terminal, or set an API key.",
        name=engine.name,
        engine=engine.provider,
    )


async def read(path: Path, decode: Callable[..., T], shape: type[T]) -> T:
    """One of a CLI's files. If it is missing or empty, every field has its default."""
    try:
        content = await trio.Path(path).read_bytes()
        return decode(content, type=shape) if content.strip() else shape()
    except FileNotFoundError:
        return shape()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise Refusal("auth", "Cannot read {path}: {cause}.", path=path, cause=error) from error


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


async def login_in(path: Path) -> dict[str, object]:
    """Empty unless it is a small file of JSON, since code in a build can put anything there."""

    def load() -> object:
        with open(path, "rb", opener=_open_no_follow) as file:
            return json.loads(file.read(_LOGIN_BYTES) or b"")

    try:
        login = await trio.to_thread.run_sync(load)
    except (OSError, ValueError, RecursionError):
        return {}
    return login if isinstance(login, dict) else {}


async def secrets_in(path: Path, fields: Sequence[str]) -> set[str]:
    return set(_secrets(await login_in(path), fields))


def secret_headers(headers: Mapping[str, str | None]) -> set[str]:
    return {
        value.removeprefix("Bearer ")
        for name, value in headers.items()
        if value and _SECRET_HEADER.search(name)
    }


def _open_no_follow(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _secrets(value: object, fields: Sequence[str]) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            if isinstance(inner, str) and name in fields:
                yield inner
            yield from _secrets(inner, fields)
