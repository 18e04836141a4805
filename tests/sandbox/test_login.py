"""`claudex login` runs the CLI's own login, with a home that is not the user's."""

import subprocess
import sys

from tests.sandbox.rig import ask, put


def login(world, *arguments, stdin=""):
    argv = [sys.executable, "-c", "from claudex.cli.builds import login; login()", *arguments]
    return subprocess.run(argv, env=world.env, input=stdin, capture_output=True, text=True)


async def test_what_the_real_codex_stores_is_what_builds_use(rig, world, walled, model):
    rig.drop_keys()
    own = rig.subscribe("codex", folder=world.home / ".codex")
    before = own.read_bytes()
    assert login(world, "codex", "--with-api-key", stdin="typed-key").returncode == 0
    await ask(walled, "codex", "one")
    assert model.last.headers["authorization"] == "Bearer typed-key"
    assert own.read_bytes() == before
    assert rig.logins.stat().st_mode & 0o077 == 0


def test_only_the_credential_of_a_login_that_succeeded_is_kept(rig, world):
    text = '#!/bin/sh\ncd "$CLAUDE_CONFIG_DIR"; echo "$*" | tee log >.credentials.json; exit $3'
    world.env["CLAUDE_PATH"] = str(put(world.root / "claude", text, 0o700))
    assert [login(world, "claude", status).returncode for status in "03"] == [0, 3]
    (kept,) = [path for path in rig.logins.rglob("*") if path.is_file()]
    assert (kept, kept.read_text()) == (rig.logins / "claude/.credentials.json", "auth login 0\n")


def test_a_missing_cli_comes_with_the_way_to_install_it(world):
    world.env["CODEX_PATH"] = str(world.root / "nowhere")
    done = login(world, "codex")
    assert done.returncode == 1
    assert "npm install -g @openai/codex" in done.stderr
