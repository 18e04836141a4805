"""Prompts from Langfuse, from a file, or bundled; and what is used when Langfuse is not well."""

import json
import math

import pytest
import trio
from trio.testing import MockClock

from claudex.builds.prompts import COORDINATOR, RUN_POLICY, langfuse
from claudex.builds.prompts import settings as prompt_settings
from claudex.builds.prompts.library import Prompts
from claudex.sandbox.network.route import Route
from tests.support.builds import Build, decision
from tests.support.outside import Double, Langfuse
from tests.support.world import eventually


@pytest.fixture
def service():
    with Langfuse() as service:
        service.publish(RUN_POLICY, "Policy one")
        yield service


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "prompts").mkdir()
    return tmp_path / "prompts"


@pytest.fixture
def prompts(tmp_path, folder, service):
    """Each call stands for a restart."""

    def prompts(nursery, **values):
        values = service.settings | {"CLAUDEX_PROMPTS_DIR": str(folder)} | values
        settings = prompt_settings.read({name: text for name, text in values.items() if text})
        return Prompts(settings, tmp_path, Route({}), nursery)

    return prompts


@pytest.fixture
def get(prompts):
    """The clock stands still, so Langfuse is never late."""

    async def ask(values):
        async with trio.open_nursery() as nursery:
            used, text = await prompts(nursery, **values).get(RUN_POLICY)
        return text, used.source, used.version, [problem.kind for problem in used.problems]

    return lambda **values: trio.run(ask, values, clock=MockClock())


def age_copies(home):
    for path in home.glob("prompt-copies/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"fetched_at": 0}))


def test_a_prompt_is_chosen_by_label_or_version(get, service):
    service.publish(RUN_POLICY, "Policy two", label="a&b")
    service.publish(RUN_POLICY, "Policy three")
    assert get() == ("Policy three", "langfuse", "3", [])
    assert get(CLAUDEX_RUN_PROMPT="a&b") == ("Policy two", "langfuse", "2", [])
    assert get(CLAUDEX_RUN_PROMPT="1") == ("Policy one", "langfuse", "1", [])
    assert get(LANGFUSE_BASE_URL="", LANGFUSE_HOST=f"{service.url}/")[0] == "Policy three"


def test_it_is_cached_until_it_is_stale(get, service, tmp_path):
    get()
    service.publish(RUN_POLICY, "Policy two")
    assert (get()[0], len(service.asked)) == ("Policy one", 1)
    age_copies(tmp_path)
    assert get() == ("Policy two", "langfuse", "2", [])


def test_a_chat_prompt_is_its_messages(get, service):
    placeholder = {"type": "placeholder", "name": "history"}
    said = [{"role": "system", "content": "Be {{brief}}."}, {"role": "user", "content": "加油"}]
    service.publish(RUN_POLICY, [said[0], placeholder, said[1]])
    assert get()[0] == "Be {{brief}}.\n\n加油"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (None, "unreachable"),
        ((503, {"message": "Down"}), "failing"),
        ((429, {"message": "Slow down"}), "rate_limited"),
        ((401, {"message": "Invalid credentials."}), "auth"),
        ((404, b"<html>No such host</html>"), "refused"),
        ((200, b"<html>Sign in to this network</html>"), "garbled"),
        ((200, {"version": 2, "prompt": " "}), "bad_request"),
        ((200, {"version": 2, "prompt": "x" * 60_000}), "too_large"),
    ],
)
def test_the_last_good_copy_outlives_trouble_and_a_restart(get, service, tmp_path, answer, kind):
    get()
    age_copies(tmp_path)
    service.instead = lambda asked: answer
    if not answer:
        service.close()
    assert get() == get() == ("Policy one", "copy", "1", [kind])


@pytest.mark.parametrize("copied", [True, False])
def test_a_slow_answer_is_not_waited_for_and_serves_the_next_run(
    get, prompts, service, tmp_path, copied
):
    if copied:
        get()
        age_copies(tmp_path)
    service.publish(RUN_POLICY, "Policy two")
    service.answering.clear()
    clock = MockClock(autojump_threshold=0.01)

    async def wait():
        async with trio.open_nursery() as nursery:
            used, _ = await prompts(nursery).get(RUN_POLICY)
            clock.autojump_threshold = math.inf
            service.answering.set()
        return used.source, used.problems[0].kind, trio.current_time()

    waited = langfuse.WAIT_SECONDS if copied else langfuse.FIRST_WAIT_SECONDS
    assert trio.run(wait, clock=clock) == ("copy" if copied else "bundled", "slow", waited)
    service.close()
    assert get() == ("Policy two", "langfuse", "2", [])


def test_a_withdrawn_prompt_or_another_labels_copy_is_not_used(get, service, folder, tmp_path):
    (folder / f"{RUN_POLICY}.md").write_text("My own")
    get()
    assert get(CLAUDEX_RUN_PROMPT="staging")[::3] == ("My own", ["not_found"])
    age_copies(tmp_path)
    service.labels.clear()
    assert get()[::3] == ("My own", ["not_found"])
    service.close()
    assert get()[::3] == ("My own", ["unreachable"])


def test_a_damaged_copy_is_fetched_again(get, tmp_path):
    get()
    next(tmp_path.glob("prompt-copies/*.json")).write_text('{"version": 1, "te')
    assert get() == ("Policy one", "langfuse", "1", [])


def test_the_keys_go_to_no_other_address(get, service):
    with Double() as other:
        service.instead = lambda asked: (307, b"", ("location", other.url))
        assert (get()[1::2], other.asked) == (("bundled", ["elsewhere"]), [])


def test_wrong_keys_or_half_of_them_are_named(get):
    assert get(LANGFUSE_SECRET_KEY="wrong")[1::2] == ("bundled", ["auth"])
    assert get(LANGFUSE_SECRET_KEY="")[1::2] == ("bundled", ["auth"])


class TestWithoutLangfuse:
    @pytest.fixture
    def get(self, get):
        return lambda **values: get(LANGFUSE_PUBLIC_KEY="", LANGFUSE_SECRET_KEY="", **values)

    def test_a_file_goes_before_the_bundled_text_however_it_was_saved(self, get, folder, service):
        assert get()[1::2] == ("bundled", [])
        (file := folder / f"{RUN_POLICY}.md").write_text("One\n二")
        clean = get()
        file.write_bytes("\ufeffOne\r\n二\r\n".encode())
        assert get() == clean == ("One\n二", "file", clean[2], [])
        file.write_text("Changed")
        assert (get()[2] != clean[2], service.asked) == (True, [])

    @pytest.mark.parametrize("content", [b"", "Wide".encode("utf-16"), b"x" * 50_001], ids=len)
    def test_a_file_that_will_not_do_is_reported(self, get, folder, content):
        (folder / f"{RUN_POLICY}.md").write_bytes(content)
        _, source, _, problems = get()
        assert (source, len(problems)) == ("bundled", 1)

    def test_a_named_folder_that_is_missing_is_reported(self, get, folder):
        assert get(CLAUDEX_PROMPTS_DIR=str(folder / "typo"))[1::2] == ("bundled", ["bad_request"])


def test_the_model_gets_the_prompts_and_each_run_records_its_own(world, model, service, provider):
    def used(record):
        prompt = record["prompt"]
        return prompt["name"], prompt["source"], prompt["version"], len(prompt["problems"])

    service.publish(COORDINATOR, "An old planner")
    service.publish(COORDINATOR, "A managed planner")
    world.env |= service.settings
    build = Build(world, world.serve("--live"), template="static", provider=provider)
    eventually(lambda: len(list(world.data.glob("live/prompt-copies/*.json"))) == 2, 60)
    model.on("A managed planner", decision(provider, "Menu"))
    build.post("requests", message="A menu")
    done = build.settled()
    assert ["Policy one" in model.last.raw, "scaffold first" in model.last.raw] == [True, False]
    assert used(done["messages"][1]) == (COORDINATOR, "langfuse", "2", 0)
    assert used(done["runs"][0]) == used(done["messages"][2]) == (RUN_POLICY, "langfuse", "1", 0)

    build.server.close()
    age_copies(world.data / "live")
    service.answering.clear()
    build.server = world.serve("--live")
    again = build.do("Hours")
    assert ["Policy one" in model.last.raw, "Hours" in model.last.prompt] == [True, True]
    assert [used(run)[1:] for run in again["runs"]] == [("langfuse", "1", 0), ("copy", "1", 1)]
