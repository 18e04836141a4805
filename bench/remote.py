"""A later turn's first text on a paired device, through Caddy, beside the same on loopback."""

import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from bench.figures import target
from bench.first_text import PAUSE_SECONDS, first_text, interleaved, same_work
from claudex.actors.devices import MAX_DEVICES
from tests.support.api import Api
from tests.support.devices import pair
from tests.support.proxy import behind_caddy
from tests.support.world import World

ROUNDS = 40


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(World(Path(folder))) as world,
        behind_caddy(world, "--live", host="127.0.0.1") as caddy,
    ):
        token = [pair(caddy.server) for _ in range(MAX_DEVICES)][-1].token
        device = Api(caddy.url, token)
        device.http = caddy.client(caddy.url, authorization=f"Bearer {token}")
        print(
            f"First text on a later turn, in ms, with {MAX_DEVICES} devices, {ROUNDS} times a side"
        )
        sides = {
            "on loopback": partial(first_text, caddy.server, "claude", "near"),
            "a device, through Caddy": partial(first_text, device, "claude", "far"),
        }
        near, far = interleaved(sides, ROUNDS, PAUSE_SECONDS, 3, lambda: same_work(world.model))
    return target("Through a proxy", far / near, 1.25)
