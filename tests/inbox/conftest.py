from tests.actors.test_spent import accounts
from tests.support.rig import clock, closed_rig, rig

__all__ = ["accounts", "clock", "closed_rig", "rig"]
