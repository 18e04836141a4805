"""`make canary`: the tests that run a real CLI, on the newest releases and the oldest we claim."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from claudex.engines.claude import ENGINE as CLAUDE
from claudex.engines.codex import ENGINE as CODEX

ENGINES = {"claude": CLAUDE, "codex": CODEX}
# Where npm puts each binary. The packages' own commands are only wrappers.
BINARIES = {
    "claude": "@anthropic-ai/claude-code-*/claude",
    "codex": "@openai/codex-*/vendor/*/bin/codex",
}
TESTS = (
    "tests/engines",
    "tests/projects",
    "tests/transfer",
    "tests/sandbox/test_engines.py",
    "tests/sandbox/test_native.py",
    "-k",
    "not (gemini or opencode or parrot)",
)


def install(folder, provider, version):
    """The binary of that release, and the release's number."""
    package = ENGINES[provider].identity.package
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    subprocess.run(
        ["npm", "install", "--prefix", folder, *flags, f"{package}@{version}"], check=True
    )
    modules = folder / "node_modules"
    (binary,) = modules.glob(BINARIES[provider])
    return binary, json.loads((modules / package / "package.json").read_text())["version"]


def passes(wanted, options):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        found = {key: install(folder / key, key, version) for key, version in wanted.items()}
        env = {f"{key.upper()}_UNDER_TEST": str(binary) for key, (binary, _) in found.items()}
        argv = [sys.executable, "-m", "pytest", "-n", "4", *(options or TESTS)]
        passed = subprocess.run(argv, env=os.environ | env, check=False).returncode == 0
    releases = " and ".join(f"{key} {version}" for key, (_, version) in found.items())
    print(f"{releases}: {'passed' if passed else 'FAILED'}")
    return passed


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--only", type=click.Choice(["newest", "oldest"]))
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def main(only, options):
    """OPTIONS go to pytest, in place of the usual tests."""
    ends = {
        "newest": dict.fromkeys(ENGINES, "latest"),
        "oldest": {key: engine.oldest_version for key, engine in ENGINES.items()},
    }
    results = [passes(wanted, options) for end, wanted in ends.items() if only in (None, end)]
    raise SystemExit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
