"""Which commands a prefix allows, and what looser access covers."""

import random
import shutil
import subprocess

import pytest
from msgspec.structs import replace

from claudex.engines.codex.actions import command
from claudex.protocol import leave, shell
from claudex.protocol.parts import Approval, FileEdit
from claudex.protocol.turns import Chat, Turn

TURN = Turn("t", None, "", "claude", project="/p", access="ask")
CHAT = Chat("c", "", None, 0, 0, "/p", "ask")
RULES = [leave.Rule("", prefix, "/p") for prefix in ("npm test *", "tail *")]


def asking(line):
    return Approval("", "command", line[:20], line)


@pytest.mark.parametrize(
    "line",
    [
        "npm test",
        "  npm\ttest -- -t login\n",
        "npm 'test' \"a b\" --grep='$x; `y` > z' src/*.js 漢字",
        "npm test && npm test -- b; npm test || npm test\nnpm test | tail -n 5",
    ],
)
def test_a_rule_allows(line):
    assert leave.granted(asking(line), TURN, CHAT, RULES).allowed_by[0] == "npm test *"


@pytest.mark.parametrize(
    "line",
    [
        *("", "npm", "npm testx", "npm test'x'", "npm install", "./npm test", "'npm test'"),
        *(f"npm test {joint} rm x" for joint in ("&&", "||", ";", "|", "|&", "&", "\n", "\r")),
        *(f"npm test {to}" for to in ("> f", ">> f", "< f", "2>&1", "&> f", "<<< a", "<<E\na\nE")),
        *(f"npm test {inner}" for inner in ("$(rm x)", "`rm x`", '"$(rm x)"', "<(rm x)", "$X")),
        *(f"npm test {inner}" for inner in ("${X:=a}", "$((1))", "$'a'", "'open", "a\0b", "&")),
        *("X=1 npm test", "(npm test)", "{ npm test; }", "! npm test", "npm test\\\nx"),
        *("npm() { rm x; }; npm test", "bash -c 'npm test'", "npm test\n\\\nrm x"),
        pytest.param("npm test " + "a" * shell.MAX_LINE, id="long"),
        pytest.param("tail&&" * 1600 + "rm x", id="deep"),
    ],
)
def test_a_rule_does_not_allow(line):
    assert leave.granted(asking(line), TURN, CHAT, RULES) is None


def test_a_rule_is_only_for_commands_and_not_in_plan_mode():
    assert not leave.granted(replace(asking("npm test"), kind="tool"), TURN, CHAT, RULES)
    assert not leave.granted(asking("npm test"), replace(TURN, plan=True), CHAT, RULES)


def test_what_is_read_as_plain_is_just_what_bash_runs(tmp_path):
    """With no PATH, bash hands every command to a function, which prints its words."""
    pieces = [
        *"ab",
        *"ab  ",
        *"\t\n;|&'\"\\#$`()<>=!{},",
        " && ",
        " || ",
        "'a b'",
        '"a;"',
        "é",
        "\xa0",
    ]
    rng = random.Random(0)
    lines = ("".join(rng.choices(pieces, k=rng.randint(2, 9))) for _ in range(20_000))
    # Braces may expand, and the order of a pipeline, or what follows `||`, is not fixed.
    plain = {line: found for line in lines if (found := shell.plain_commands(line))}
    plain = {line: found for line, found in plain.items() if not {*"{|"} & {*line}}
    script = """PATH=/nowhere; command_not_found_handle() { printf '%s\\1' "$@"; printf '\\2'; }
    while IFS= read -rd '' line; do (eval "$line"); printf '\\3'; done"""
    given = "".join(f"{line}\0" for line in plain)
    argv = [shutil.which("bash"), "-c", script]
    done = subprocess.run(argv, input=given, capture_output=True, text=True, env={}, cwd=tmp_path)
    assert len(plain) > 500
    for (line, found), printed in zip(plain.items(), done.stdout.split("\3")[:-1], strict=True):
        ran = [tuple(each.split("\1")[:-1]) for each in printed.split("\2")[:-1]]
        assert ran in (found, []), line  # It runs nothing of a line that it cannot parse.


@pytest.mark.parametrize(
    ("line", "prefixes"),
    [
        ("npm ci -s", ["npm ci *", "npm *", "npm ci -s *"]),
        ("npm run build", ["npm run build *", "npm *", "npm run *"]),
        ("pytest 'a b' c", ["pytest *"]),
        ("python3 -m pytest", ["python3 -m pytest *"]),
        ("npm test && make", ["make *"]),
        ("sudo /bin/sh -c 'rm x'", []),
        ("make > log", []),
    ],
)
def test_what_is_offered(line, prefixes):
    assert [*leave.offered(asking(line), TURN, RULES).prefixes] == prefixes


@pytest.mark.parametrize("program", ["/usr/bin/python3", "/bin/../tmp/bash", "./bash"])
def test_codex_is_unwrapped_only_from_a_shell_of_the_system(program):
    assert command("/opt/homebrew/bin/zsh -lc 'npm test'") == "npm test"
    assert not leave.granted(asking(command(f"{program} -c 'npm test'")), TURN, CHAT, RULES)


@pytest.mark.parametrize(
    ("file", "covered"),
    [
        (FileEdit("/p/src/a", "edited"), True),
        (FileEdit("/p2/a", "edited"), False),
        (FileEdit("/p/.git/hooks/a", "created"), False),
        (FileEdit("/p/a", "edited", link_to="/etc/a"), False),
        (FileEdit("/p/a", "moved", moved_to="/tmp/a"), False),
    ],
)
def test_access_loosened_to_edit_covers_edits_in_the_project(file, covered):
    approval = Approval("", "edit", "", files=(file,))
    assert bool(leave.granted(approval, TURN, replace(CHAT, access="edit"), [])) == covered
    assert leave.granted(approval, TURN, replace(CHAT, access="full"), [])
    assert not leave.granted(approval, TURN, CHAT, [])


@pytest.mark.parametrize("kind", ["question", "plan"])
def test_full_access_answers_no_question(kind):
    assert not leave.granted(Approval("", kind, ""), TURN, replace(CHAT, access="full"), [])
