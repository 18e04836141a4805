"""Each engine's own configuration, as its users write it, read for another engine."""

import json

import pytest

from claudex.engines.description import Scope, Site
from claudex.projects import shared_skills
from claudex.protocol import toolkit
from tests.support.engines import ENGINES
from tests.support.toolkits import write


@pytest.fixture
def read(tmp_path):
    def read(provider, files, *, trusted=False, **variables):
        for name, text in files.items():
            write(tmp_path / name, text if isinstance(text, str) else json.dumps(text))
        engine, project = ENGINES[provider], tmp_path / "project"
        environment = {"HOME": str(tmp_path), "PATH": "/bin", **variables}
        site = Site(project, project, engine.home(environment), environment)
        return engine.sharing.read(site, Scope(True, True, (project,) if trusted else ()))

    return read


def problems(found):
    return [notice.message for notice in found.problems]


def test_personal_instructions_bring_their_imports_once(read):
    files = {
        ".claude/CLAUDE.md": "One @more.md @~/.codex/AGENTS.md @~/.env `@code.md`",
        ".claude/more.md": "\ufeffTwo @CLAUDE.md\r\n",
        ".claude/code.md": "Never",
        ".claude/rules/style.md": "Three",
        ".claude/settings.json": {"permissions": {"deny": ["Read(~/.env)"]}},
        ".codex/AGENTS.md": "Its own",
        ".env": "KEY",
    }
    lacking = toolkit.missing(read("codex", files), [read("claude", files)])
    assert [text.split()[0] for text in lacking.instructions] == ["One", "Two", "Three"]
    assert read("codex", {".codex/AGENTS.override.md": "First"}).instructions == ("First",)


def test_variables_are_filled_in_and_one_that_is_not_set_costs_its_server(read, tmp_path):
    servers = {
        "web": {"type": "http", "url": "${AT:-https://a.test}/mcp", "headers": {"Key": "${KEY}"}},
        "unset": {"command": "sh", "args": ["${NOWHERE}"]},
        "old": {"type": "sse", "url": "https://a.test"},
    }
    files = {"elsewhere/.claude.json": {"mcpServers": servers}}
    found = read("claude", files, KEY="${k}", CLAUDE_CONFIG_DIR=str(tmp_path / "elsewhere"))
    found = toolkit.usable("Codex", found, ENGINES["codex"].sharing.transports)
    assert [(s.url, s.headers) for s in found.servers] == [
        ("https://a.test/mcp", (("Key", "${k}"),))
    ]
    assert problems(found) == [
        "The MCP server unset is not shared: The variable NOWHERE is not set.",
        "Codex cannot use the MCP server old, which speaks SSE.",
    ]


def test_what_a_project_forbids_holds_without_trust_and_what_it_adds_does_not(read, tmp_path):
    sh = {"command": "sh"}
    here = {"mcpServers": {"local": sh}, "disabledMcpServers": ["off"]}
    state = {"mcpServers": dict.fromkeys(["a", "b", "off"], sh)}
    files = {
        ".claude.json": state | {"projects": {str(tmp_path / "project"): here}},
        "project/.claude/settings.json": {"permissions": {"deny": ["mcp__b__*"]}},
    }
    assert [server.name for server in read("claude", files).servers] == ["a"]
    assert [server.name for server in read("claude", files, trusted=True).servers] == ["a", "local"]


def test_a_project_changes_only_the_keys_that_it_names(read):
    files = {
        ".codex/config.toml": '\ufeff[mcp_servers.a]\r\ncommand = "sh"\r\nenv_vars = ["MINE"]\r\n',
        "project/.codex/config.toml": 'mcp_servers.a.args = ["-x"]',
    }
    (server,) = read("codex", files, trusted=True, MINE="1", VENDOR_KEY="2").servers
    assert (server.argv, server.withheld) == (("sh", "-x"), ("VENDOR_KEY",))


@pytest.mark.parametrize(
    ("provider", "name", "text", "cause"),
    [
        ("claude", ".claude.json", '{"mcpServers": {"key": "hunter2",}}', ":1 has a mistake"),
        ("claude", ".claude/CLAUDE.md", "h\0i\0", "not UTF-8"),
        ("codex", ".codex/config.toml", "\nkey = hunter2", ":2 has a mistake"),
        ("codex", ".codex/AGENTS.md", "x" * 300_000, "over 256 kB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_is_named_and_not_quoted(read, provider, name, text, cause):
    (problem,) = problems(read(provider, {name: text}))
    assert (name in problem, cause in problem, "hunter2" in problem) == (True, True, False)


def test_a_skill_is_laid_out_with_its_files_and_without_its_powers(read, tmp_path):
    front = 'name: "../Tidy up"\r\ndescription: >\r\n  Two\r\n  lines\r\nhooks:\r\n  Stop: x\r\n'
    front += "disable-model-invocation: true\r\n"
    files = {
        ".claude/skills/a/SKILL.md": f"\ufeff---\r\n{front}---\r\nBody",
        ".claude/skills/a/agents/openai.yaml": "theirs",
        ".claude/skills/a/agents/notes.md": "Notes",
        ".claude/skills/bare/SKILL.md": "# Only: text\nMore",
    }
    asked = (tmp_path, read("claude", files).skills, ENGINES["codex"].sharing.skill_files)
    folder = tmp_path / shared_skills.lay_out(*asked) / "skills"
    assert (folder / "Tidy-up/SKILL.md").read_text() == (
        '---\nname: "Tidy-up"\ndescription: >\n  Two\n  lines\n---\n\nBody\n'
    )
    assert 'description: "Only: text"' in (folder / "bare/SKILL.md").read_text()
    assert (folder / "Tidy-up/agents/notes.md").read_text() == "Notes"
    shared_skills.clear(tmp_path)
    assert (tmp_path / ".claude/skills/a/agents/openai.yaml").read_text() == "theirs"
    assert shared_skills.lay_out(*asked) == str(folder.parent)
