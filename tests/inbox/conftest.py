from contextlib import closing

import pytest

from tests.actors.test_spent import accounts
from tests.inbox.services import Endpoint, Ntfy, push_service
from tests.support.rig import clock, closed_rig, rig

__all__ = ["accounts", "clock", "closed_rig", "push_service", "rig"]


@pytest.fixture
def hook(world):
    with closing(Endpoint()) as hook:
        world.env["CLAUDEX_NOTIFY_URL"] = f"{hook.url}/hooks/s3cret?key=k3y"
        yield hook


@pytest.fixture
def ntfy(world):
    with closing(Ntfy("me:pass word")) as ntfy:
        world.env["CLAUDEX_NOTIFY_URL"] = ntfy.url.replace("//", "//me:pass%20word@") + "/alerts"
        yield ntfy
