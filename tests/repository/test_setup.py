"""What a newcomer and CI rely on: the settings template, the system packages, no skipped test."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from claudex import settings

ROOT = Path(__file__).parents[2]
TEMPLATE = (ROOT / ".env.example").read_text()
BUILDS = {
    "bwrap": "",
    "socat": "",
    "node": "",
    "npm": "",
    "caddy": "",
    "firefox": "",
    "WebKitWebDriver": "",
    "Xvfb": "",
    "systemd-analyze": "",
    "espeak-ng": "",
}


def test_the_template_lists_every_setting_and_no_other():
    assert sorted(re.findall(r"^#?(\w+)=", TEMPLATE, re.M)) == sorted(settings.NAMES_OF_SETTINGS)


def test_the_template_shows_the_defaults(tmp_path):
    (tmp_path / "all").write_text(re.sub(r"^#(?=\w+=)", "", TEMPLATE, flags=re.M))
    defaults = settings.load({}, mode="demo", env_file=ROOT / ".env.example")
    assert settings.load({}, env_file=tmp_path / "all") == defaults


def system_packages(folder, programs, **variables):
    """Run the script on a machine that has only these programs, each given as a line of shell."""
    for name, line in {
        "uname": "echo Linux",
        "id": "echo 1000",
        "grep": "false",
        **programs,
    }.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "env").symlink_to(shutil.which("env"))
    argv = ["/bin/sh", ROOT / "scripts/system-packages.sh"]
    return subprocess.run(argv, env={"PATH": folder, **variables}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        (
            "apt-get",
            "sudo apt-get install chromium chromium-headless-shell fontconfig fonts-noto-cjk"
            " git bubblewrap",
        ),
        ("dnf", "sudo dnf install chromium fontconfig google-noto-sans-cjk-fonts git"),
        ("pacman", "sudo pacman -S --needed chromium fontconfig noto-fonts-cjk git"),
        ("brew", "brew install chromium fontconfig font-noto-sans-cjk git"),
    ],
)
def test_without_the_right_to_install_it_prints_the_command(tmp_path, manager, command):
    done = system_packages(tmp_path, {manager: "echo ran", "sudo": "false"})
    assert (done.returncode, done.stdout) == (1, "")
    assert command in done.stderr
    assert done.stderr.split()[-1] == "espeak-ng"


@pytest.mark.parametrize("right", [{"id": "echo 0"}, {"sudo": 'shift; "$@"'}], ids=["root", "sudo"])
def test_with_the_right_it_installs_only_what_is_missing(tmp_path, right):
    programs = {"apt-get": 'echo "$@"', "git": "", "fc-list": "echo Noto", **BUILDS, **right}
    done = system_packages(tmp_path, programs)
    assert done.returncode == 0
    assert done.stdout.endswith("--no-install-recommends chromium chromium-headless-shell\n")


def test_a_node_that_is_too_old_is_not_left_to_apt(tmp_path):
    done = system_packages(tmp_path, {"apt-get": "echo ran", **BUILDS, "node": "false"})
    assert (done.returncode, done.stdout) == (1, "")
    assert "https://nodejs.org" in done.stderr


@pytest.mark.parametrize("browser", ["chromium", "chromium-browser", "google-chrome", "my-own"])
def test_with_everything_there_it_does_nothing(tmp_path, browser):
    programs = {"apt-get": "echo ran", "git": "", "fc-list": "echo Noto", browser: "", **BUILDS}
    done = system_packages(tmp_path, programs, CHROMIUM="my-own" if browser == "my-own" else "")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("ci", "workers", "skip", "status"),
    [
        ("", "0", "def test_b(): pytest.skip()", 0),
        ("1", "0", "def test_b(): pytest.skip()", 1),
        ("1", "1", "def test_b(): pytest.skip()", 1),
        ("1", "1", "pytest.importorskip('not_installed')", 1),
    ],
)
def test_a_skipped_test_fails_ci(tmp_path, ci, workers, skip, status):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_a.py").write_text("def test_a(): pass")
    (tmp_path / "test_b.py").write_text(f"import pytest\n{skip}")
    env = {"PATH": os.defpath, "PYTHONPATH": ROOT, "CI": ci}
    argv = [sys.executable, "-m", "pytest", "-n", workers, "--basetemp", tmp_path / "tmp"]
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 passed, 1 skipped" in done.stdout
    assert done.returncode == status
