from contextlib import closing

import pytest

from tests.sandbox.rig import Rig


@pytest.fixture
def rig(world):
    with closing(Rig(world)) as rig:
        yield rig
        for server in world.servers:  # While there is still an E2B to hear of it.
            server.close()


@pytest.fixture
def double(rig):
    return rig.with_e2b()


@pytest.fixture
async def sandbox(rig, double):
    return await rig.sandbox("e2b")


@pytest.fixture
def live(world, double):
    return world.serve("--live")
