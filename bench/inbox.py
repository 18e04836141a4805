"""What notifications cost a turn: with none, and with a webhook that never answers."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from bench.figures import target
from bench.history import compare, sending
from tests.inbox.services import Endpoint
from tests.support.world import World, eventually

MAX_RATIO = 1.2


def main(rounds=60):
    """Print the figures, and return whether the target was met."""
    print(f"No webhook, then one that never answers, in ms: median (quartiles) of {rounds}")
    with ExitStack() as stack:
        hook = stack.enter_context(closing(Endpoint()))
        hook.hanging, servers = True, {}
        for name, url in (("none", ""), ("dead", hook.url)):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            world = stack.enter_context(closing(World(folder)))
            world.env["CLAUDEX_NOTIFY_URL"] = url
            servers[name] = world.serve("--live")
            assert servers[name].say("a first prompt", chat="long").status == "completed"
        eventually(lambda: hook.requests)
        ratio = compare("send, until the turn has ended", sending("turn.ended"), servers, rounds)
    return target("a turn with a dead webhook, to one with none", ratio, MAX_RATIO)
