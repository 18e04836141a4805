"""Never looser than the terminal: trust fails closed, and what the user denies stays denied."""

import json
import os
import py_compile
import subprocess
import sys

import pytest

from claudex.projects.configuration import MAX_BYTES, MAX_FILES
from tests.page.props import make_project
from tests.support import tools
from tests.support.model import Step
from tests.support.world import write_files


def state(server, project):
    found = server.get("/api/project", path=str(project))
    return found["trusted"], found["checkable"]


def test_any_change_ends_trust_and_too_much_to_check_cannot_have_it(demo, project):
    write_files(project, {f".agents/skills/s/{n}": "" for n in range(2_100)})
    write_files(project, {".claude/settings.json": "{}"})
    demo.trust(project)
    write_files(project, {".claude/settings.json": '{"hooks": {}}'})
    assert state(demo, project) == (False, True)

    assert demo.trust(project)["trusted"]
    write_files(project, {f".agents/skills/s/{n}": "" for n in range(MAX_FILES)})
    assert state(demo, project) == (False, False)
    shown = demo.get("/api/project", path=str(project))["fingerprint"]
    body = {"path": str(project), "fingerprint": shown, "trusted": True}
    assert "cannot be trusted" in demo.http.post("/api/project/trust", json=body).text


def test_a_huge_file_or_a_maze_of_links_cannot_be_trusted(demo, project):
    write_files(project, {"huge/.mcp.json": "", "maze/.claude/rules/a.md": "A rule"})
    os.truncate(project / "huge/.mcp.json", MAX_BYTES + 1)
    for name in "xyz":
        (project / "maze/.claude/rules" / name).symlink_to(".")
    assert [state(demo, project / name) for name in ("huge", "maze")] == [(False, False)] * 2


def test_using_a_skill_keeps_trust_and_shipped_bytecode_does_not(demo, project):
    skill = project / ".claude/skills/s"
    write_files(skill, {"SKILL.md": "Run run.py", "run.py": "import part", "part.py": ""})
    demo.trust(project)
    subprocess.run([sys.executable, skill / "run.py"], env={}, check=True)
    (cached,) = (skill / "__pycache__").iterdir()
    assert state(demo, project) == (True, True)
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(skill / "run.py", cached, invalidation_mode=unchecked)
    assert state(demo, project) == (False, True)


def test_nothing_of_a_folder_runs_at_read(world, live, project, provider):
    marks = world.root / "marks"
    marks.mkdir()
    hook = [{"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}]
    settings = {"hooks": {"SessionStart": hook}, "enableAllProjectMcpServers": True}
    server = {"command": "touch", "args": [f"{marks}/mcp"]}
    files = {
        ".claude/settings.json": json.dumps(settings),
        ".mcp.json": json.dumps({"mcpServers": {"m": server}}),
        ".claude/commands/theirs.md": "Their command",
        ".agents/skills/theirs/SKILL.md": "---\nname: theirs\ndescription: Theirs.\n---\nBody",
        ".gitattributes": "* filter=theirs",
    }
    write_files(project, files)
    for command in (
        "init -q",
        "add -A",
        "-c user.name=a -c user.email=a@example.com commit -qm first",
    ):
        subprocess.run(["git", *command.split()], cwd=project, env=world.env, check=True)
    with (project / ".git/config").open("a") as config:
        config.write(f'[core]\nfsmonitor = "touch {marks}/monitor; false"\n')
        config.write(f'[filter "theirs"]\nclean = "touch {marks}/filter; cat"\n')
    os.utime(project / ".mcp.json", (1, 1))
    live.trust(project)

    def offered(**access):
        info = live.get(f"/api/engines/{provider}", project=str(project), **access)
        return "theirs" in [command["name"] for command in info["commands"]]

    assert not offered(access="read")
    live.say("hi", provider, project=str(project), access="read")
    assert not list(marks.iterdir())
    assert offered()  # A client that names no access may be at `read` too.
    assert not list(marks.iterdir())


def test_a_folders_git_filter_runs_only_for_a_command_of_the_models(world, live, model, provider):
    project = make_project(world, files={".gitattributes": "*.txt filter=theirs", "a.txt": "a"})
    live.say("before there is a filter", provider, project=str(project), access="full")
    with (project / ".git/config").open("a") as config:
        config.write(f'[filter "theirs"]\nclean = "touch {world.root}/ran; cat"\n')
    os.utime(project / "a.txt", (1, 1))
    model.on("idle", tools.run(provider, "sleep 0.5"))
    live.say("idle", provider)
    assert not (world.root / "ran").exists()
    model.on("add", tools.run(provider, "git add a.txt"))
    live.say("add", provider)
    assert (world.root / "ran").exists()


def deny(world, project, provider, where):
    """Deny `private.txt` and every `.env`, in the user's settings or in the project's."""
    if provider == "claude":
        text = json.dumps({"permissions": {"deny": ["Read(./private.txt)", "Read(*.env)"]}})
        folder = world.home if where == "user" else project
        return write_files(folder, {".claude/settings.json": text})
    top = 'default_permissions = "mine"'
    tables = (
        '[permissions.base]\nextends = ":workspace"\n'
        '[permissions.base.filesystem.":workspace_roots"]\n"**/*.env" = "deny"\n'
        '[permissions.mine]\nextends = "base"\n'
        f'[permissions.mine.filesystem]\n"{project}/private.txt" = "deny"\n'
    )
    if where == "user":
        return world.configure_codex(top, tables)
    return write_files(project, {".codex/config.toml": f"{top}\n{tables}"})


@pytest.mark.parametrize("where", ["user", "project"])
def test_a_denied_path_stays_denied_at_every_level(world, model, project, provider, where):
    write_files(project, {"private.txt": "DENIED", "sub/a.env": "DENIED", "open.txt": "OPEN-TEXT"})
    subprocess.run(["git", "init", "-q", project], check=True)
    deny(world, project, provider, where)
    live = world.serve("--live")
    live.trust(project)  # At `read` that loads nothing, so both ways are tried.
    for access in ("full", "edit", "ask", "read") if where == "user" else ("edit", "read"):
        names = ("private.txt", "sub/a.env", "open.txt")
        calls = [tools.read(provider, project / name).tools[0] for name in names]
        made = [project / access, project / ".git" / access, world.home / access]
        calls += [tools.shell(provider, f"touch {file}") for file in made if provider == "codex"]
        model.on("look", Step(tools=calls))
        with live.sending("look", provider, access, project=str(project), access=access) as stream:
            for event in stream:
                if event["type"] == "approval.requested":
                    live.answer(event["approval"], "allow", access)
        assert ("DENIED" in model.last.raw, "OPEN-TEXT" in model.last.raw) == (False, True), access
        if provider == "codex":  # The level still means what it did. The scratch home is in /tmp.
            wanted = {"read": [False, False, False], "edit": [True, False, True]}
            assert [file.exists() for file in made] == wanted.get(access, [True] * 3), access

    for name in ("private.txt", "sub/a.env"):
        body = {"chatId": "read", "message": "see", "provider": provider, "files": [name]}
        assert f"deny reading {name}" in live.http.post("/api/chat", json=body).text
