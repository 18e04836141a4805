import pytest

from claudex import settings

WORK = '[engines.work]\nkind = "claude"\n'
SECRET = "sk-never-shown"


@pytest.fixture
def load(tmp_path):
    def load(text, **environment):
        path = tmp_path / "engines.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / ".env").touch()
        given = {"HOME": "/home/user", "CLAUDEX_ENGINES": str(path), **environment}
        return settings.load(given, env_file=tmp_path / ".env")

    return load


def test_an_entry_becomes_an_engine_of_its_kind(load):
    loaded = load(
        WORK + 'name = "Claude (work)"\nmodel = "opus"\ncommand = ["~/bin/run", "claude"]\n'
        'env = { CLAUDE_CONFIG_DIR = "~/.claude-work", ANTHROPIC_API_KEY = "" }\n',
        ANTHROPIC_API_KEY=SECRET,
    )
    work, claude = loaded.engines["work"], loaded.engines["claude"]
    assert list(loaded.engines) == ["claude", "codex", "work"]
    assert (work.name, work.kind, loaded.model_of(work)) == ("Claude (work)", "claude", "opus")
    assert loaded.command_of(work) == ("/home/user/bin/run", "claude")
    assert str(work.home(loaded.engine_environment)) == "/home/user/.claude-work"
    assert str(claude.home(loaded.engine_environment)) == "/home/user/.claude"
    assert "ANTHROPIC_API_KEY" not in work.environment(loaded.engine_environment)
    assert claude.environment(loaded.engine_environment)["ANTHROPIC_API_KEY"] == SECRET
    assert work.colours != claude.colours
    assert ".claude-work" not in repr((work, work.public()))


def test_a_bare_entry_runs_the_program_of_its_kind_but_not_its_model(load):
    loaded = load(WORK, CLAUDE_PATH="/opt/claude", CLAUDE_MODEL="haiku")
    work = loaded.engines["work"]
    assert (work.name, loaded.command_of(work)) == ("Claude (work)", ("/opt/claude",))
    assert loaded.model_of(work) is None


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ('[engines.bad]\nname = "x"', "engines.bad.kind must be one of: claude, codex"),
        ('[engines.bad]\nkind = "gpt"', "engines.bad.kind must be one of"),
        ('[engines.bad]\nkind = "demo"', "engines.bad.kind must be one of"),
        ('[engines.bad]\nkind = "codex"\nmodle = "x"', "engines.bad.modle is not a known key"),
        ('[engines.bad]\nkind = "codex"\ncommand = "codex"', "engines.bad.command must be a list"),
        ('[engines.bad]\nkind = "codex"\ncommand = [""]', "engines.bad.command must be a list"),
        ('[engines.bad]\nkind = "codex"\nname = " "', "engines.bad.name must be one line"),
        ('[engines.bad]\nkind = "codex"\nmodel = "a b"', "engines.bad.model must be printable"),
        (f'[engines.bad]\nkind = "codex"\nenv = {{ K = ["{SECRET}"] }}', "engines.bad.env must"),
        (f'[engines.bad]\nkind = "codex"\nenv = {{ "K={SECRET}" = "" }}', "engines.bad.env must"),
        ('[engines.Bad]\nkind = "codex"', "engines.Bad: a key is a lower-case letter"),
        ('[engines.codex]\nkind = "codex"', "engines.codex: that engine is built in"),
        ('[engine.bad]\nkind = "codex"', "engine is not a known key"),
    ],
)
def test_a_mistake_names_its_key_and_costs_no_other_engine(load, mistake, named):
    engines = load(WORK + mistake).engines
    (problem,) = engines.problems
    assert named in problem.message
    assert SECRET not in repr(problem)
    assert list(engines) == ["claude", "codex", "work"]
