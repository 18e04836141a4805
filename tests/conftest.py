import gc
import os

import pytest
from hypothesis import settings

from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, forks=True)
    yield world
    world.close()


@pytest.fixture
def model(world):
    return world.model


@pytest.fixture
def live(world):
    return world.serve("--live")


@pytest.fixture
def demo(world):
    return world.serve()


@pytest.fixture
def project(world):
    folder = world.root / "project"
    folder.mkdir()
    return folder


@pytest.fixture(params=["claude", "codex"])
def provider(request):
    return request.param


@pytest.fixture
def other(provider):
    return "codex" if provider == "claude" else "claude"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is collected lasts the whole run, so searching it for garbage is lost time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
