"""Running one command in a sandbox to its end, with a bound on its time and its output."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import msgspec
import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.machine import Spawn
from claudex.sandbox import Sandbox

MAX_OUTPUT = 200_000_000
_STDERR_KEPT = 64_000


class Result(msgspec.Struct, frozen=True):
    status: int
    stdout: bytes
    stderr: str


async def run(
    sandbox: Sandbox,
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    seconds: float = 120,
    sink: Callable[[bytes], None] | None = None,
) -> Result:
    """In the workspace. With a `sink`, stdout goes there as it comes and is not kept."""
    stdout, stderr = bytearray(), bytearray()

    async def write(stream: trio.abc.SendStream) -> None:
        with suppress(trio.BrokenResourceError):
            await stream.send_all(stdin)
        await stream.aclose()

    spawn, status = Spawn(tuple(argv), sandbox.workspace, dict(env or {})), None
    try:
        with trio.move_on_after(seconds) as deadline:
            async with sandbox.start(spawn) as process, trio.open_nursery() as nursery:
                nursery.start_soon(write, process.stdin)
                nursery.start_soon(keep_tail, process.stderr, stderr, _STDERR_KEPT)
                async for data in process.stdout:
                    (sink or stdout.extend)(bytes(data))
                    if len(stdout) > MAX_OUTPUT:
                        deadline.cancel()
                status = await process.wait()
    except OSError as error:
        raise Refusal(
            "conflict", "{name} could not be started: {cause}", name=argv[0], cause=error
        ) from error
    if status is None:
        raise Refusal("conflict", "{name} took too long or wrote too much.", name=argv[0])
    return Result(status, bytes(stdout), stderr.decode(errors="replace"))


async def keep_tail(stream: trio.abc.ReceiveStream, tail: bytearray, size: int) -> None:
    async for data in stream:
        tail[:] = (tail + data)[-size:]
