"""`claudex e2b template`, and E2B's line in `claudex doctor`."""

import re

from tests.cli.test_doctor import examine
from tests.support.builds import Build, statuses
from tests.support.engines import CLIS


def test_the_template_is_built_with_progress_and_a_build_runs_on_it(world, double):
    world.env["CLAUDEX_E2B_TEMPLATE"] = "mine"
    assert "Run `claudex e2b template`" in examine(world)[1]["builds"]["E2B"]
    done = world.run("e2b", "template", "--memory", 4096)
    assert (done.returncode, done.stdout) == (0, "The template mine is ready.\n")
    assert re.findall(r"^ +\d+:\d\d  \[(\d)/5\] RUN", done.stderr, re.M) == list("12345")
    ((_, made),) = double.builds.items()
    assert (made["request"]["cpuCount"], made["request"]["memoryMB"]) == (2, 4096)
    assert '"vite"' in (double.templates["mine"] / "opt/claudex/packages/package.json").read_text()
    # The image asks for the versions that the tests run.
    pinned = [cli.sign_in.tested_version for cli in CLIS.values()]
    assert [version in done.stderr.rpartition("RUN")[2] for version in pinned] == [True, True]

    assert examine(world)[1]["builds"]["E2B"] == "ready, with the template mine."
    assert not double.machines
    build = Build(world, world.serve("--live"), sandbox="e2b", template="static", provider="codex")
    assert statuses(build.do("WORK")) == ["done"]
    assert double.only.request["templateID"] == "mine"


def test_a_step_that_fails_is_shown(world, double):
    double.stand_ins["npm"] = "echo npm error ENOSPC; exit 1"
    done = world.run("e2b", "template")
    assert (done.returncode, done.stdout, "npm error ENOSPC" in done.stderr) == (1, "", True)
    assert done.stderr.endswith("could not build the template: step 2 ended with exit status 1\n")


def test_a_bad_key_or_none_is_named(world, double):
    world.env["E2B_API_KEY"] = "e2b_wrong"
    assert "refused your key" in world.run("e2b", "template").stderr
    del world.env["E2B_API_KEY"]
    done = world.run("e2b", "template")
    assert (done.returncode, "Set E2B_API_KEY" in done.stderr) == (1, True)
