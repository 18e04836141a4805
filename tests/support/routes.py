"""Every route, for tests that go through them all. These handlers are never called."""

from claudex.app import all_routes

ROUTES = all_routes(
    builds=None, speech=None, worktrees=None, follower=None, holders={}, notifier=None
)
