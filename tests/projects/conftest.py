import os

import pytest

from tests.projects.folders import Player


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The home folder of code that runs in the tests' own process, and of the `world`."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def player(tmp_path, home):
    return Player(tmp_path / "kept")
