"""Second accounts of the real CLIs, and engines that come and go while Claudex runs."""

import shlex
import subprocess
import sys

from tests.attachments.test_attachments import pdf
from tests.support import tools
from tests.support.accounts import (
    WORK_KEY,
    add_engines,
    engines_file,
    key_of,
    team_entry,
    work_entry,
)
from tests.support.api import answered
from tests.support.builds import Build
from tests.support.devices import pair
from tests.support.limits import in_seconds, spent_until, window
from tests.support.model import Step
from tests.support.world import alive, eventually


def listed(server):
    return [engine["provider"] for engine in server.get("/api/engines")["engines"]]


def test_two_accounts_share_the_chat_and_nothing_else(world, model):
    add_engines(world, work=work_entry(), team=team_entry(world))
    live = world.serve("--live")
    model.on("team", Step("re: team", headers=window(40, in_seconds(600))))
    route = ["claude", "work", "codex", "team"]
    assert [live.say(provider, provider).status for provider in route] == ["completed"] * 4
    assert [request.dialogue for request in model.received][-1] == answered(*route)
    keys = ["dummy-key", WORK_KEY, "dummy-key", "dummy-key-for-team"]
    assert [key_of(request) for request in model.received] == keys
    assert [len(live.engines(kind)) for kind in ("claude", "codex")] == [2, 2]
    assert [key for key, known in live.get("/api/allowances").items() if known] == ["team"]
    assert len(list(world.data.glob("live/*-models.json"))) == 2
    homes = (".claude/projects", ".claude-work/projects", ".codex/sessions", ".codex-team/sessions")
    files = [{file.name for file in (world.home / home).rglob("*.jsonl")} for home in homes]
    assert [*map(len, files), len(set().union(*files))] == [1, 1, 1, 1, 4]

    handed = live.post("/api/chats/c/handback", provider="work")
    command = shlex.split(handed["command"])
    assert command[-6:] == ["claudex", "engines", "run", "work", "--resume", handed["sessionId"]]
    resumed = world.run(*command[-5:], "-p", "in the terminal")
    assert (resumed.stdout.strip(), key_of(model.last)) == ("re: in the terminal", WORK_KEY)
    (session,) = live.get("/api/chats/c/terminal")["sessions"]
    assert (session["provider"], session["grown"]) == ("work", True)
    live.http.delete("/api/engines/work").raise_for_status()
    assert live.get("/api/chats/c/terminal") == {"sessions": []}


def test_failover_keeps_to_the_listed_engines(world, model):
    add_engines(world, ["team", "work"], work=work_entry(), team=team_entry(world))
    live, spent = world.serve("--live"), spent_until("codex", in_seconds(600))
    model.on("listed", spent)
    live.say("listed", "team", failover=True)
    assert (live.turns()[-1]["provider"], key_of(model.last)) == ("work", WORK_KEY)

    model.on("outside", spent)
    refused = live.say("outside", "codex", chat="d", failover=True)
    assert refused.ended["error"]["kind"] == "usage_limit"
    unnamed = live.http.post("/api/chats/d/failover", json={"turnId": refused.turn_id})
    assert (unnamed.status_code, model.last.provider) == (409, "codex")
    named = {"turnId": refused.turn_id, "provider": "claude"}
    with live.stream("/api/chats/d/failover", named) as moved:
        assert moved.finish().status == "completed"


def test_no_value_of_env_is_shown_or_exported(world, model, project):
    add_engines(world, work=work_entry())
    live = world.serve("--live")
    model.on("print", tools.run("claude", "printenv ANTHROPIC_API_KEY"), Step("Done."))
    printed = live.say("print", "work", project=str(project), access="full")
    assert printed.actions[0]["output"].strip() == "$ANTHROPIC_API_KEY"
    model.on("refuse", Step(status=400, error={"message": f"No {WORK_KEY} here"}, times=9))
    assert "No $ANTHROPIC_API_KEY here" in live.say("refuse", "work").ended["error"]["detail"]
    paths = ("engines", "engines/work", "engine-kinds", "chats/c", "chats/c/export?format=json")
    shown = [live.http.get(f"/api/{path}").raise_for_status().text for path in paths]
    shown += [done.stdout + done.stderr for done in map(world.run, ["engines", "doctor"])]
    assert "Claude (work): ready" in shown[-1]
    assert not [text for text in shown if WORK_KEY in text or ".claude-work" in text]


def test_a_turn_outlives_its_engine_and_a_new_account_gets_nothing_of_it(world, model):
    add_engines(world, team=(team := team_entry(world)))
    live = world.serve("--live")
    model.on("one", Step("re: one", headers=window(40, in_seconds(600))))
    live.say("one", "team")
    before, held = live.engines("codex"), model.on("two", Step("a b", hold=1))
    with live.sending("two", "team") as running:
        assert held.reached.wait(30)
        live.http.delete("/api/engines/team").raise_for_status()
        assert live.http.post("/api/chats/d/prepare", json={"provider": "team"}).status_code == 400
        team["env"]["SCRIPTED_KEY"] = "dummy-key-of-another"
        live.post("/api/engines", key="team", **team)
        assert live.get("/api/allowances")["team"] == []
        assert live.say("three", "team", chat="d").status == "completed"
        assert key_of(model.last) == "dummy-key-of-another"
        live.interrupt()
        assert running.finish().status == "interrupted"
    eventually(lambda: not alive(before))


def test_an_allowance_outlasts_a_restart_only_with_its_account(world, model):
    add_engines(world, team=(team := team_entry(world)))
    model.on("one", Step("re: one", headers=window(40, in_seconds(600))))
    assert world.run("ask", "--live", "--engine", "team", "one").returncode == 0
    live = world.serve("--live")
    assert live.get("/api/allowances")["team"]
    live.close()
    team["env"]["SCRIPTED_KEY"] = "dummy-key-of-another"
    add_engines(world, team=team)
    assert world.serve("--live").get("/api/allowances")["team"] == []


def test_a_device_cannot_add_an_engine(world):
    world.env["CLAUDEX_PUBLIC_URL"] = "https://claudex.example"
    path, device = engines_file(world), pair(world.serve())
    refused = device.http.post("/api/engines", json={"key": "work", "kind": "claude"})
    assert (refused.status_code, path.exists()) == (403, False)


def test_an_engine_added_later_is_given_the_text_of_an_earlier_pdf(world, model):
    engines_file(world)
    live = world.serve("--live")
    file = live.upload("paper.pdf", pdf("MARMALADE")).json()["attachmentId"]
    live.say("read", attachments=[file])
    live.post("/api/engines", key="team", **team_entry(world))
    assert live.say("again", "team").status == "completed"
    assert "MARMALADE" in model.last.raw


def test_a_build_is_billed_to_its_own_account(world, model):
    engines_file(world)
    live = world.serve("--live")
    live.post("/api/engines", key="work", **work_entry())
    done = Build(world, live, provider="work", template="static").do("WORK")
    assert done["items"][0]["status"] == "done"
    assert {key_of(request) for request in model.received} == {WORK_KEY}


def test_a_chat_whose_engine_was_removed_opens_moves_and_goes_on(world):
    add_engines(world, work=work_entry())
    demo = world.serve()
    demo.say("one", "work")
    engines_file(world).write_text("[engines.work]\nkind = 1\n")
    eventually(lambda: listed(demo) == ["claude", "codex"])
    assert "engines.work.kind" in demo.get("/api/engines")["problems"][0]["message"]
    exported = demo.http.get("/api/chats/c/export?format=json").content
    demo.http.delete("/api/chats/c").raise_for_status()
    assert "import.ended" in demo.http.post("/api/imports/json", content=exported).text
    asked = world.run("ask", "--chat", "c", "two")
    assert (asked.returncode, "work has been removed" in asked.stderr) == (0, True)
    first, second = demo.turns()
    assert (first["provider"], second["provider"]) == ("work", "claude")
    assert second["handoff"]["carried"] == 1


def test_the_commands_change_a_running_server(world):
    path, demo = engines_file(world), world.serve()
    options = ["--kind", "claude", "--env", "CLAUDE_CONFIG_DIR=~/w", "--env", "ANTHROPIC_API_KEY"]
    added = world.run("engines", "add", "work", *options, stdin=f"{WORK_KEY}\n".encode())
    assert "claudex engines run work auth login" in added.stderr
    assert (WORK_KEY in path.read_text(), WORK_KEY in added.stderr) == (True, False)
    assert listed(demo) == ["claude", "codex", "work"]
    assert world.run("engines", "failover", "work", "codex").returncode == 0
    rows = [" ".join(line.split()) for line in world.run("engines").stdout.splitlines()]
    assert "work Claude (work) claude CLAUDE_CONFIG_DIR ANTHROPIC_API_KEY" in rows
    assert "Failover: work, codex" in rows
    assert world.run("engines", "remove", "work").returncode == 0
    assert (listed(demo), demo.get("/api/engines")["failover"]) == (["claude", "codex"], ["codex"])


def test_without_the_file_start_up_imports_nothing_for_it(world):
    script = (
        "import os, sys, trio, claudex.cli, claudex.app as app, claudex.settings as settings\n"
        "async def main():\n"
        "    async with app.open_server(settings.load(os.environ, port=0)): print(*sys.modules)\n"
        "trio.run(main)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], env=world.env, text=True)
    unwanted = ("named", "engines_file", "redaction", "gemini", "opencode", "acp")
    unwanted = [f"claudex.engines.{name}" for name in unwanted]
    unwanted += ["claudex.engine_setup.edits", "claudex.editor", "acp"]
    assert "claudex.engines.catalog" in loaded.split()
    assert [name for name in loaded.split() if name.startswith(tuple(unwanted))] == []
