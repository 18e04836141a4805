"""A project's instructions reach the model as they do from the bare CLI in the same folder."""

import json
import re
import subprocess

import pytest

from tests.support.world import write_files
from tests.transfer.terminal import Terminal

IMPORTS = r"""SAY_top @docs/style.md, @end.md. **@bold.md** @sp\ ace.md @part.md#title @hop1.md
Not `@code.md`, x@mail.md, (@paren.md), @missing.md, @docs or @denied.md

```
@fenced.md
```

    @indented.md

<!-- SAY_comment @commented.md -->
"""
NAMED = "end bold part code mail paren denied fenced indented commented"
FILES = {
    "CLAUDE.md": IMPORTS,
    "docs/style.md": "---\ntitle: SAY_front\n---\nSAY_style @beside.md",
    "docs/beside.md": "SAY_beside @../CLAUDE.md",
    "sp ace.md": "SAY_space",
    ".claude/CLAUDE.md": "SAY_dot",
    "CLAUDE.local.md": "SAY_local",
    ".claude/rules/deep/always.md": "SAY_rule",
    ".claude/rules/excluded.md": "SAY_excluded",
    ".claude/rules/scoped.md": "---\npaths: src/**\n---\nSAY_scoped",
    "AGENTS.md": "SAY_overridden",
    "AGENTS.override.md": "SAY_override @end.md",
    "../CLAUDE.md": "SAY_above",
    "../AGENTS.md": "SAY_agents_above",
    **{f"{name}.md": f"SAY_{name}" for name in NAMED.split()},
    **{f"hop{n}.md": f"SAY_hop{n} @hop{n + 1}.md" for n in range(1, 7)},
}


def told(model):
    return sorted(re.findall(r"SAY_\w+", model.last.raw))


def bare(world, provider, folder):
    """What the CLI sends by itself. Its configuration is put back, since Codex edits it."""
    config = world.home / ".codex/config.toml"
    before = config.read_text()
    Terminal(world, provider, folder).say("hi")
    config.write_text(before)
    return told(world.model)


def test_one_chat_gets_them_once_through_every_change_of_trust(
    world, live, model, project, provider
):
    subprocess.run(["git", "init", "-q", project], check=True)
    write_files(project, FILES)
    world.configure_claude(
        permissions={"deny": ["Read(./denied.md)"]}, claudeMdExcludes=["**/excluded.md"]
    )
    wanted = bare(world, provider, project)
    some = {"claude": {"SAY_style", "SAY_dot", "SAY_local"}, "codex": {"SAY_override"}}
    assert some[provider] <= set(wanted)
    for step, access in [("untrusted", "ask"), ("again", "ask"), ("trust", "ask"), ("", "read")]:
        if step == "trust":
            live.trust(project)
        assert live.say("hi", provider, project=str(project), access=access).status == "completed"
        assert told(model) == wanted, (step, access)


def test_a_subfolder_gets_those_of_the_repository(world, live, model, project, provider):
    subprocess.run(["git", "init", "-q", project], check=True)
    world.configure_codex('project_doc_fallback_filenames = ["TEAM.md"]')
    files = {"AGENTS.md": "SAY_root", "a/TEAM.md": "SAY_team", "a/b/AGENTS.md": "SAY_own"}
    write_files(project, files | {"c/AGENTS.md": "SAY_sibling"})
    live.say("hi", provider, project=str(project / "a/b"))
    assert {"SAY_root", "SAY_own"} <= set(ours := told(model))
    assert ours == bare(world, provider, project / "a/b")


@pytest.mark.parametrize("trusted", [False, True])
def test_an_engine_with_none_of_its_own_gets_the_others(live, model, project, trusted):
    write_files(project, {"CLAUDE.md": "\ufeff@a.md\r\nSAY_top\r\n", "a.md": "SAY_a"})
    write_files(project, {".mcp.json": '{"mcpServers": {}}'})
    if trusted:
        live.trust(project)
    live.say("hi", "codex", project=str(project))
    assert told(model) == ["SAY_a", "SAY_top"]


def test_nothing_outside_the_project_is_read_until_it_is_trusted(
    world, live, model, project, provider
):
    subprocess.run(["git", "init", "-q", world.root], check=True)  # As for a user's dotfiles.
    outside = {name: f"SAY_{name}" for name in ("home", "up", "linked", "through")}
    write_files(world.home, outside | {"home": "SAY_home @further", "further": "SAY_further"})
    write_files(project, {"CLAUDE.md": "SAY_top @~/home @../home/up @door/through"})
    (project / "door").symlink_to(world.home)
    for name in (".claude/CLAUDE.md", "AGENTS.md"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).symlink_to(world.home / "linked")
    live.say("hi", provider, project=str(project))
    assert told(model) == (["SAY_top"] if provider == "claude" else [])

    everything = ["further", "home", "linked", "through", "up"]
    assert live.trust(project)["config"] == [f"../home/{name}" for name in everything]
    names = [*everything, "top"] if provider == "claude" else ["linked"]
    wanted = sorted(f"SAY_{name}" for name in names)
    live.say("hi", provider)
    assert told(model) == wanted

    approved = {"projects": {str(project): {"hasClaudeMdExternalIncludesApproved": True}}}
    (world.home / ".claude.json").write_text(json.dumps(approved))
    live.say("hi", provider, "d", project=str(project))
    assert told(model) == wanted

    write_files(world.home, {"key": "SAY_key"})
    write_files(project, {"CLAUDE.md": "@~/key"})
    live.say("hi", provider, "e", project=str(project))
    assert told(model) == []


def test_they_follow_an_edit_and_outlast_a_compaction(live, model, project, provider):
    (project / "AGENTS.md").write_text("SAY_old")
    live.say("one", provider, project=str(project))
    (project / "AGENTS.md").write_text("SAY_new " + "長" * 60_000)
    live.say("two", provider)
    assert "SAY_new" in told(model)
    with live.stream("/api/chats/c/compact", {"provider": provider}) as stream:
        stream.finish()
    live.say("three", provider)
    assert told(model) == ["SAY_new"]
