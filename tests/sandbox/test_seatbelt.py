"""The macOS half, as far as Linux allows: what each process's profile would let it do.

A stand-in for sandbox-exec records its options and confines nothing. The rules are then read as
Seatbelt reads them: the last one that matches counts.
"""

import re
import sys
from pathlib import Path

import pytest

from claudex.sandbox import kinds, seatbelt
from claudex.sandbox.bubblewrap import kind as bubblewrap
from claudex.sandbox.native.kind import OnMac
from tests.sandbox.rig import drain, put, script, sh, website

STAND_IN = """#!/bin/sh
printf %s "$2" >"$0.profile"; shift 2; : >"$0.parameters"
while [ "${1#-D}" != "$1" ]; do printf '%s\\0' "${1#-D}" >>"$0.parameters"; shift; done
exec "$@"
"""


def use_stand_in(rig, monkeypatch):
    monkeypatch.setattr(seatbelt, "PROGRAM", put(rig.world.root / "sandbox-exec", STAND_IN, 0o700))
    monkeypatch.setitem(kinds.KINDS, "seatbelt", seatbelt.Seatbelt)


@pytest.fixture
async def sandbox(rig, monkeypatch):
    use_stand_in(rig, monkeypatch)
    return await rig.sandbox("seatbelt", 'a "quoted") (allow default')


def rules():
    """The last profile as lists, with its parameters put in."""
    given = Path(f"{seatbelt.PROGRAM}.parameters").read_text().split("\0")[:-1]
    parameters, stack = dict(each.split("=", 1) for each in given), [[]]
    for token in re.findall(
        r'"[^"]*"|[()]|[^\s()]+', Path(f"{seatbelt.PROGRAM}.profile").read_text()
    ):
        if token == "(":
            stack.append([])
        elif token == ")":
            form = stack.pop()
            stack[-1].append(parameters[form[1]] if form[0] == "param" else form)
        else:
            stack[-1].append(token.strip('"'))
    (profile,) = stack
    assert profile[:2] == [["version", "1"], ["deny", "default"]]
    return profile[2:]


def allows(operation, target):
    verdict = False
    for action, *rest in rules():
        names = [word.rstrip("*") for word in rest if isinstance(word, str)]
        filters = [each for each in rest if isinstance(each, list)]
        matches = [
            Path(target).is_relative_to(value) if kind == "subpath" else value == str(target)
            for kind, *_, value in filters
        ]
        if any(map(operation.startswith, names)) and (not filters or any(matches)):
            verdict = action == "allow"
    return verdict


async def test_a_process_has_its_own_files_and_the_systems(rig, world, sandbox):
    put(rig.packages / "oven/index.js", "")
    provided = await sandbox.provide("hook", b"")
    await sh(sandbox, "true")
    own = [f"{sandbox.workspace}/index.html", f"{sandbox.home}/.npm"]
    shared = [provided, rig.packages / "oven/index.js", sandbox.python, "/usr/bin/git"]
    private = [world.home / ".ssh/id", world.home / ".codex/auth.json", world.data / "token"]
    private += [world.data / "builds/other/workspace/a", "/usr/local/etc/npmrc", "/Volumes/a"]
    private += [f"/System/Volumes/Data{world.home}/.ssh/id"]
    paths = [*own, *shared, *private]
    assert [path for path in paths if allows("file-read-data", path)] == [*own, *shared]
    assert [path for path in paths if allows("file-write-data", path)] == own


async def test_only_a_server_may_listen_and_only_at_its_port(sandbox):
    def ports(operation):
        return [rule[-1][-1] for rule in rules() if rule[0] == "allow" and operation in rule]

    proxy = (await sh(sandbox, 'printf %s "$https_proxy"')).rpartition(":")[2]
    assert (ports("network-outbound"), ports("network-bind")) == ([f"localhost:{proxy}"], [])
    async with sandbox.serve(script(sandbox, 'printf %s "$PORT"')) as served:
        port = await drain(served.process.stdout)
    assert ports("network-bind") == ports("network-inbound") == [f"localhost:{port}"]
    assert not [rule for rule in rules() if "network*" in rule]


async def test_its_proxy_leads_to_the_registry_alone(world, sandbox):
    fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).status)"
    with website() as registry, website() as other:
        world.env["npm_config_registry"] = registry.url
        attempt = '"$1" -c "$2" "$3" 2>&1 | tail -n 1'
        said = [await sh(sandbox, attempt, sandbox.python, fetch, s.url) for s in (registry, other)]
    assert (said[0], "403" in said[1], other.seen) == ("200\n", True, [])


async def test_a_profile_that_confines_nothing_is_found_out(rig, monkeypatch):
    use_stand_in(rig, monkeypatch)
    monkeypatch.setitem(kinds.KINDS, "native", OnMac)
    problem = await kinds.engine_problem("native", "codex", rig.host_info)
    assert problem.message.startswith("Claudex's sandbox did not hold")


async def test_macos_defaults_to_native_and_is_not_told_to_use_apt(rig, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert await kinds.default("claude", rig.host_info) == "native"
    assert "`native`" in (await kinds.problem("bubblewrap", rig.host_info)).message


@pytest.mark.parametrize(("switch", "advice"), [("1", "apparmor.d/bwrap"), ("0", "max_user_name")])
async def test_a_system_that_refuses_namespaces_is_told_how(
    rig, world, monkeypatch, switch, advice
):
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", put(world.root / "switch", switch))
    put(world.root / "bin/bwrap", "#!/bin/sh\necho denied >&2; exit 1", 0o700)
    world.env["PATH"] = f"{world.root}/bin:{world.env['PATH']}"
    assert advice in (await kinds.problem("bubblewrap", rig.host_info)).message
