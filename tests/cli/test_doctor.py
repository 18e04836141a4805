import re
import shutil
from pathlib import Path

import pytest

from tests.support.world import PROGRAMS

NODE = """printf '["%%s", "v%s"]' "$0" """


def examine(world):
    """The exit status, and each engine's rows."""
    done = world.run("doctor")
    report = {}
    for section in done.stdout.split("\n\n")[1:]:
        name, verdict = section.splitlines()[0].split(": ")
        rows = dict(re.findall(r"^  (\w+(?: in| to)?) +(.+)$", section, re.M))
        report[name.lower()] = rows | {"verdict": verdict}
    return done.returncode, report


def test_it_reports_both_real_clis_and_calls_no_model(world, model):
    world.env["PATH"] = f"{Path(shutil.which('node')).parent}:{world.env['PATH']}"
    status, report = examine(world)
    assert report["builds"].pop("E2B").startswith("not set up. Builds on E2B need a key.")
    assert (status, set(report["builds"].values())) == (0, {"ready"})
    for provider, key in {"claude": "ANTHROPIC_API_KEY", "codex": "SCRIPTED_KEY"}.items():
        rows = report[provider]
        assert (rows["verdict"], rows["Program"]) == ("ready", PROGRAMS[provider])
        assert (rows["Signed in"], rows["Billed to"]) == ("yes", f"The API key from {key}")
        assert re.fullmatch(r"\d+\.\d+\.\d+", rows["Version"])
    assert "dummy-key" not in str(report)
    assert not model.received


def test_a_missing_cli_comes_with_the_way_to_install_it(world, provider, other):
    world.env[f"{provider.upper()}_PATH"] = str(world.root / "nowhere")
    status, report = examine(world)
    assert (status, report[provider]["verdict"]) == (1, "needs attention")
    assert "npm install -g" in report[provider]["Fix"]
    assert report[other]["verdict"] == "ready"


def test_a_signed_out_cli_comes_with_the_way_to_sign_in(world):
    del world.env["ANTHROPIC_API_KEY"]
    world.configure_codex(auth="requires_openai_auth = true")
    status, report = examine(world)
    assert (status, report["claude"]["Signed in"], report["codex"]["Signed in"]) == (1, "no", "no")
    assert report["builds"]["Claude"] == report["builds"]["Codex"] == "ready, with `native`"
    assert "claude auth login" in report["claude"]["Fix"]
    assert "codex login" in report["codex"]["Fix"]


def test_a_live_servers_environment_is_the_one_that_counts(world, live):
    del world.env["ANTHROPIC_API_KEY"]
    status, report = examine(world)
    assert (status, report["claude"]["Signed in"]) == (0, "yes")


@pytest.mark.parametrize(
    ("program", "stand_in", "row", "advice"),
    [
        ("bwrap", None, "Sandbox", "apt install bubblewrap"),
        ("bwrap", "echo No permissions >&2; exit 1", "Sandbox", "(No permissions). It needs user"),
        ("git", None, "Git", "apt install git"),
        ("npm", None, "Node", "https://nodejs.org"),
        ("node", NODE % "22.11.0", "Node", "this is 22.11.0"),
    ],
)
def test_what_only_builds_lack_is_explained_and_no_failure(world, program, stand_in, row, advice):
    folder = world.root / "bin"
    folder.mkdir()
    world.env["PATH"] = str(folder)
    for name in {"bwrap", "git"} - {program}:
        (folder / name).symlink_to(shutil.which(name))
    npm = """echo '{"registry": "http://127.0.0.1/"}'"""
    scripts = {"node": NODE % "22.12.0", "npm": npm, program: stand_in}
    for name, line in scripts.items():
        if line:
            (folder / name).write_text(f"#!/bin/sh\n{line}\n")
            (folder / name).chmod(0o700)
    status, report = examine(world)
    assert (status, report["builds"].pop("verdict")) == (0, "needs attention")
    assert advice in report["builds"].pop(row)
    assert report["builds"].pop("E2B").startswith("not set up.")
    assert set(report["builds"].values()) == {"ready"}
