"""A CLI that is updated while the server runs."""

import shlex
from contextlib import suppress

import psutil
import pytest

from tests.support.api import answered
from tests.support.model import Step
from tests.support.world import PROGRAMS, eventually


@pytest.fixture
def install(world, provider):
    """Puts a version on the PATH. Each is the real CLI, and names itself in its environment."""
    del world.env[f"{provider.upper()}_PATH"]
    world.env["PATH"] = f"{world.root}/early:{world.root}/late"

    def install(version, folder):
        script, link = world.root / version, world.root / folder / provider
        real = shlex.quote(PROGRAMS[provider])
        script.write_text(f'#!/bin/sh\nINSTALLED={version} exec {real} "$@"\n')
        script.chmod(0o755)
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(script)

    return install


def running(server, provider):
    found = set()
    for process in server.engines(provider):
        with suppress(psutil.Error):
            found.add(process.environ().get("INSTALLED"))
    return found


def test_the_next_turn_has_the_new_one_and_a_running_turn_is_left(world, model, provider, install):
    install("first", "late")
    live = world.serve("--live")
    slow = model.on("two", Step("re: two", hold=1))
    live.say("one", provider)
    with live.sending("two", provider) as stream:
        stream.until("text.delta")
        install("second", "late")
        assert live.get(f"/api/engines/{provider}")["version"]
        slow.release.set()
        assert stream.finish().status == "completed"
    assert live.say("three", provider).handoff[1] == 0
    eventually(lambda: running(live, provider) == {"second"})

    install("third", "early")
    live.say("four", provider)
    assert "third" in running(live, provider)
    assert model.last.dialogue == answered("one", "two", "three", "four")


def test_a_spare_of_the_old_one_is_not_used(world, model, provider, install):
    install("first", "late")
    world.env["CLAUDEX_SPARE"] = "on"
    live = world.serve("--live")
    live.say("one", provider, "a")
    eventually(lambda: len(live.engines(provider)) == (1 if provider == "codex" else 2))
    live.get(f"/api/engines/{provider}")
    install("second", "late")
    held = model.on("two", Step("re: two", hold=1))
    with live.sending("two", provider, "b") as stream:
        stream.until("text.delta")
        assert "second" in running(live, provider)
        held.release.set()
        assert stream.finish().status == "completed"
