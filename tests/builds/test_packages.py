"""Installing, with a script in npm's place. tests/support/node.py runs the real one."""

import json
import os

import pytest
import trio

from claudex.builds import packages, templates
from claudex.protocol.failures import Refusal
from claudex.sandbox.kinds import HostInfo, sandbox_for

FETCHES = """
mkdir -p node_modules/react
for path in react @types%2freact react/-/react-1.tgz @types/react/-/react-1.tgz; do
  echo "npm http fetch GET 200 https://registry.example/$path 5ms" >&2
done
"""


class Npm:
    def __init__(self, root):
        self.home, self.counts, self._root = root / "packages", [], root
        self.folder = packages.folder(self.home)

    def does(self, script):
        program = self._root / "npm"
        start = f"#!/bin/sh\n[ $1 = install ] || exit 1\necho run >> '{self._root}/runs'"
        program.write_text(f"{start}\n{script}")
        program.chmod(0o700)

    @property
    def runs(self):
        return len((self._root / "runs").read_text().split())

    async def ensure(self):
        path = {"PATH": f"{self._root}:{os.defpath}"}
        host_info = HostInfo(path, {}, self._root / "data", self.folder)
        await packages.ensure(
            self.home, lambda folder: sandbox_for("host", folder, host_info), self.counts.append
        )


@pytest.fixture
def npm(tmp_path):
    return Npm(tmp_path)


def test_the_real_install_has_the_exact_versions(packages_home):
    manifest = json.loads(templates.files("react")["package.json"])
    for name, version in (manifest["dependencies"] | manifest["devDependencies"]).items():
        installed = packages.folder(packages_home) / name / "package.json"
        assert json.loads(installed.read_text())["version"] == version


def test_another_manifest_gets_another_folder(tmp_path, monkeypatch):
    before = packages.folder(tmp_path)
    monkeypatch.setattr(packages, "_manifest", lambda: b"{}")
    assert packages.folder(tmp_path) != before


async def test_builds_that_ask_together_share_one_install(npm):
    npm.does(FETCHES)
    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(npm.ensure)
    await npm.ensure()
    assert (npm.runs, npm.counts) == (1, [1, 2])
    assert (npm.folder / "react").is_dir()


async def test_a_cancelled_install_leaves_nothing_and_the_next_works(npm):
    npm.does(FETCHES + "sleep 600")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(npm.ensure)
        while not npm.counts:
            await trio.sleep(0.01)
        nursery.cancel_scope.cancel()
    assert [path.name for path in npm.home.iterdir()] == ["installing.lock"]
    npm.does(FETCHES)
    await npm.ensure()
    assert npm.folder.is_dir()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (FETCHES + "echo npm error code ENOTFOUND; exit 1", "ENOTFOUND.*Check the connection"),
        ("echo npm error code EBADENGINE; exit 1", "Node.js 22.12 or newer"),
        ("exit 127", "needs npm"),
    ],
)
async def test_a_failed_install_says_what_to_do(npm, script, words):
    npm.does(script)
    with pytest.raises(Refusal, match=words):
        await npm.ensure()
    assert not npm.folder.exists()
