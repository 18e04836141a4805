import pytest

from tests.support.world import World

PUBLIC = "https://desk.example.test"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One demo server for a whole file, with a public address."""
    world = World(tmp_path_factory.mktemp("world"))
    world.env["CLAUDEX_PUBLIC_URL"] = PUBLIC
    server = world.serve()
    server.data = world.data
    yield server
    world.close()
