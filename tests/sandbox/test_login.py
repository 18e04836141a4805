"""`claudex login` is the CLI's ordinary sign-in, and Claudex keeps nothing of it."""

from tests.sandbox.rig import ask, put


async def test_what_the_real_codex_stores_is_what_builds_use(rig, world, walled, model):
    rig.drop_keys()
    assert world.run("login", "codex", "--with-api-key", stdin=b"typed-key").returncode == 0
    assert "typed-key" in (world.home / ".codex/auth.json").read_text()
    await ask(walled, "codex", "one")
    assert model.last.headers["authorization"] == "Bearer typed-key"
    assert not (world.data / "logins").exists()


def test_the_clis_status_is_passed_on_and_an_old_copy_is_named(world):
    text = '#!/bin/sh\necho "$* in ${CLAUDE_CONFIG_DIR-its usual home}"; exit $3'
    world.env["CLAUDE_PATH"] = str(put(world.root / "claude", text, 0o700))
    done = world.run("login", "claude", "3")
    assert (done.returncode, done.stdout, done.stderr) == (
        3,
        "auth login 3 in its usual home\n",
        "",
    )
    old = put(world.data / "logins/claude/.credentials.json", "old")
    assert f"{world.data / 'logins'}. Delete" in world.run("login", "claude", "0").stderr
    assert "logins. Delete" in world.serve().close()
    assert old.read_text() == "old"


def test_a_missing_cli_comes_with_the_way_to_install_it(world):
    world.env["CODEX_PATH"] = str(world.root / "nowhere")
    done = world.run("login", "codex")
    assert done.returncode == 1
    assert "npm install -g @openai/codex" in done.stderr
