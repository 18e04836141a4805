import pytest

from tests.review.checkouts import Checkout


@pytest.fixture
def shop(world):
    return Checkout.make(world)


@pytest.fixture
def task(demo, shop):
    """The worktree of the demo's chat `c`."""
    return shop.task(demo)
