from contextlib import closing

import pytest

from tests.builds.publish.hosts import Netlify, Remote


@pytest.fixture
def netlify(world):
    """Ask for it before a server."""
    with closing(Netlify()) as double:
        world.env["CLAUDEX_NETLIFY_URL"] = f"{double.url}/api/v1"
        yield double


@pytest.fixture
def remote(world):
    return Remote(world)
