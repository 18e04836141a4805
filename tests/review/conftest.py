import pytest

from tests.review.checkouts import Checkout


@pytest.fixture
def shop(world):
    return Checkout.make(world)
