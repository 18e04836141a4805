"""What the actors and the routes are given: the actors that they may address, and fixed values."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from claudex.actors.activity import ActivityActor
from claudex.actors.alarm_clock import AlarmClock
from claudex.actors.devices import Devices
from claudex.actors.edge import EdgeActor
from claudex.actors.engine_pool import EnginePool
from claudex.actors.history import HistoryActor
from claudex.actors.previews import Previews
from claudex.actors.worktrees import Worktrees
from claudex.engines.catalog import Engines
from claudex.projects.snapshots import Snapshots
from claudex.protocol.records import Provider


@dataclass(frozen=True)
class Services:
    history: HistoryActor
    edge: EdgeActor
    activity: ActivityActor
    alarms: AlarmClock
    devices: Devices
    previews: Previews
    pool: EnginePool
    snapshots: Snapshots
    engines: Engines
    models: Mapping[Provider, str | None]  # Of the built-in engines. Ask `model_of`.
    environment: Mapping[str, str]  # The one that engines inherit.
    home: Path
    simulated: bool
    silence_seconds: float
    idle_seconds: float
    worktrees: Worktrees

    def model_of(self, provider: Provider) -> str | None:
        """For a turn that names none."""
        return self.engines[provider].model or self.models.get(provider)
