import pytest

from tests.builds.stage import staged
from tests.page.browser import chromium, new_profile
from tests.support.builds import Build
from tests.support.node import shared_packages


@pytest.fixture(scope="session")
def packages_home():
    return shared_packages()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with new_profile(browser) as profile:
        yield profile.new_page()


@pytest.fixture
def static(tmp_path):
    with staged(tmp_path / "static", "static") as stage:
        yield stage


@pytest.fixture
def react(tmp_path):
    with staged(tmp_path / "react", "react") as stage:
        yield stage


@pytest.fixture(params=["static", "react"])
def stage(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def build(world, live, provider):
    """A static build on a real CLI, inside bubblewrap."""
    return Build(world, live, template="static", provider=provider)
