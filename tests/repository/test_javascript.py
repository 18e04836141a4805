"""`make lint` checks every new JavaScript file, and the list of exempt ones only shrinks."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STATIC = "claudex/web/static"
LINES = (ROOT / "scripts/js/exempt.txt").read_text().splitlines()
EXEMPT = [line for line in LINES if not line.startswith("#")]
# The start of the SHA-256 of each path that was exempt at first. Nothing is ever added.
AT_FIRST = """
01868a 02005b 022d3c 030b6f 04711e 05fae1 062c0d 07a472 0a84d0 0b6ee1 0b9d3b 0ba212 0decd5 0f3bfc
0feec0 11e5ff 14553f 147e9c 1e51cd 1e5882 2275a0 22a360 243e40 29c48d 2adca1 2ea459 2eaccb 2f3cb1
333b0b 3383d1 350a00 35237a 355382 35ada9 39e056 3c837e 3f9bce 401b7c 438634 444591 44b5c9 4721ce
48a7a0 4a0786 4b199a 4c188b 4c2d45 4f2dc9 503823 5133ac 51fcc2 53a2f3 5629ae 56453a 5aaced 5cc5bd
5cdd6c 616bef 621a73 63e2e9 665e79 679868 68c3a7 68fa93 6dc26b 6f34ce 6f42e4 6fc68d 706d3d 720821
72a30b 72fc9c 74e606 7824af 7863f2 7b9244 7d64ca 7efe4a 7f3d31 7fde39 81be61 824300 83dcac 852031
85a969 898be3 91b63a 91d7c6 96988d 97e771 985453 9937fa 995fff 9f91f0 a542dd a637c3 a6b83b a8a9f9
aa3faf ab40d9 ab97e3 ace8ab adac93 b0bb6c b16a74 b3a0bd b436e5 b5358c b5653f b8bb7e b8c75e b8ecd4
bdffbd c010d8 c3d624 c49bde c6043b c7ed0b cbc3da cc62ee cd289d cdea53 d15b6b d2dec6 d51125 d581ad
d59241 d7483a db198b db7d20 dd6f31 e007c0 e094f4 eaa010 ebddf7 ed7341 ee1313 efd5c4 f32356 f44e49
f6680c fa1851 fc3603 fdc099 fe5faf
"""
COMPONENT = """
import { useState } from "preact/hooks";
import { Button } from "./controls/Button.js";
import { html } from "./html.js";
import { t } from "./text/i18n.js";

/** @param {{start: number}} props */
export function Counter({ start }) {
  const [count, setCount] = useState(start);
  return html`<${Button} onClick=${() => setCount(count + 1)}>${t("More")}<//>`;
}
"""


def test_the_list_gains_no_entry():
    def is_new(path):
        return hashlib.sha256(path.encode()).hexdigest()[:6] not in AT_FIRST.split()

    assert list(filter(is_new, EXEMPT)) == []


def test_the_list_names_no_missing_file():
    assert [path for path in EXEMPT if not (ROOT / path).is_file()] == []


def test_the_lock_file_names_no_registry():
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []


@pytest.fixture
def lint_with(tmp_path):
    """Runs the checks on a copy of the checkout that has one more file."""
    tools = "node_modules/.package-lock.json"
    subprocess.run(["make", tools], cwd=ROOT, check=True)
    for name in (STATIC, "scripts/js"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Makefile", ".gitignore", "eslint.config.mjs", "tsconfig.json"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")

    def lint_with(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        argv = ["make", "--old-file", tools, "lint-js"]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)

    return lint_with


def test_a_new_file_may_import_exempt_ones(lint_with):
    done = lint_with(f"{STATIC}/Counter.js", COMPONENT)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("path", "text", "fault"),
    [
        (f"{STATIC}/state/new.js", "export const a = missing;", "no-undef"),
        ("tests/page/new.js", "const unused = 1;", "no-unused-vars"),
        (f"{STATIC}/Counter.js", COMPONENT.replace("count + 1", 'count + "1"'), "TS2345"),
        ("claudex/builds/new.mjs", "export const untyped = (a) => a;", "TS7006"),
    ],
    ids=["lint", "lint of a test", "wrong type", "no type"],
)
def test_a_faulty_new_file_fails(lint_with, path, text, fault):
    done = lint_with(path, text)
    assert done.returncode != 0
    assert fault in done.stdout
    assert path in done.stdout


def test_make_lint_runs_them():
    planned = subprocess.check_output(["make", "--dry-run", "lint"], cwd=ROOT, text=True)
    assert "eslint" in planned
    assert "check-types.mjs" in planned
