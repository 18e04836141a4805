"""The budget holds for any shape of chat, and goes where it matters."""

import json
import random
import re

import pytest
from msgspec.structs import replace

from claudex.engines.claude import carried as claude
from claudex.engines.codex import carried as codex
from claudex.protocol import budget, tokens
from claudex.protocol.budget import Summary
from claudex.protocol.content import MAX_REQUEST_BYTES, Binary
from claudex.protocol.context import Exchange, transcript
from claudex.protocol.handoff import Plan
from claudex.protocol.machine import Job
from claudex.protocol.steps import Call, Note, Said
from claudex.protocol.turns import Attachment
from claudex.protocol.workspace import Workspace
from tests.support.engines import ENGINES, IDENTITIES

LIMIT = 129_200
MARK = re.compile(r"\n\[Note from Claudex: ([\d,]+) characters are left out here\.[^\]]*\]\n")


def chat(*turns):
    """Each turn is its prompt, and then its steps and attachments."""
    return [
        Exchange(
            prompt,
            turn_id=f"turn-{number}",
            attachments=tuple(item for item in rest if isinstance(item, Attachment)),
            intro="The next reply is by Claude.",
            history_tool="read_history",
        ).with_steps([item for item in rest if not isinstance(item, Attachment)])
        for number, (prompt, *rest) in enumerate(turns)
    ]


def log(text, name="log"):
    return Attachment(name, name, "text", "text/plain", len(text.encode()), tokens.estimate(text))


def image(name, size=1_000):
    return Attachment(name, name, "image", "image/png", size, 1_600)


def packed(exchanges, limit=LIMIT, summary="SUMMARY"):
    """The plan, and the text that a summary had to be made of. Without `summary`, that fails."""
    exchanges = budget.within_request(exchanges, [])
    fitted = budget.fit(exchanges, limit, [])
    source = fitted.unsummarised if fitted.needs_summary else ""
    if source and summary:
        span = fitted.older or fitted.kept[-1:]
        ids = (span[0].turn_id, span[-1].turn_id)
        made = Summary("s", *ids, summary, fitted.cut, "codex", omitted=fitted.digest)
        if tokens.estimate(summary) < 100:
            assert not budget.fit(exchanges, limit, [made]).needs_summary, "it would be made again"
        fitted = replace(fitted, summary=made, covered=fitted.cut)
    return budget.condensed(Plan("fresh", exchanges=tuple(exchanges)), fitted, ENGINES), source


def assert_marked(cut, whole):
    head, number, tail = MARK.split(cut)
    assert (whole.startswith(head), whole.endswith(tail)) == (True, True)
    assert min(len(head), len(tail)) > 100
    assert len(head + tail) + int(number.replace(",", "")) == len(whole)


def test_older_work_shrinks_first_and_the_newest_stays_whole():
    output = "".join(f"line {number}\n" for number in range(3_000))
    work = [Call("shell", "make", output), Call("edit", "a", diff="+x\n" * 2_000), Said("Done.")]
    exchanges = chat(*[("go", *work)] * 5)
    plan, source = packed(exchanges, 30_000)
    assert (source, plan.exchanges[-2:]) == ("", tuple(exchanges[-2:]))
    assert [exchange.shortened for exchange in plan.exchanges] == [True] * 3 + [False] * 2
    command, edit, said = plan.exchanges[0].steps
    assert_marked(command.result, output)
    assert "See read_history, turn turn-0." in command.result
    assert "of this change are left out here" in edit.answer
    assert ("Claudex" in edit.diff, said) == (False, Said("Done."))


def test_a_long_log_on_the_first_prompt_is_cut_and_needs_no_summary():
    text = "a line of the log\n" * 80_000
    plan, source = packed(chat(("see", log(text), Said("Seen.")), ("and", Said("So."))))
    job = Job("c", "t", IDENTITIES["codex"], "", plan, blobs={"log": text.encode()})
    shown, _ = job.content(plan.exchanges[0])
    assert (source, 0.95 * LIMIT < tokens.estimate(shown) < LIMIT) == ("", True)
    assert_marked(shown.partition("\n")[2].rpartition("\n[End of")[0], text)


def test_a_first_prompt_that_cannot_fit_is_shortened_and_summarised():
    prompt = "word " * 180_000
    exchanges = chat((prompt, Said("Read.")), ("and", Said("So.")))
    plan, source = packed(exchanges)
    first, second = plan.exchanges
    assert_marked(first.prompt, prompt)
    assert (first.fate, first.shortened, second) == ("summarised", True, exchanges[1])
    assert prompt in source


def test_of_a_newest_turn_that_is_too_long_only_the_rest_is_summarised():
    prompt = "word " * 56_000 + "é" + "word " * 56_000
    exchanges = chat(("hi", Said("Hello.")), (prompt, Said("Read.")))
    plan, source = packed(exchanges)
    assert plan.exchanges[0] == exchanges[0]
    assert_marked(plan.exchanges[1].prompt, prompt)
    assert tokens.total(plan.exchanges) > 0.95 * LIMIT
    assert (len(source) < 70_000, len(list(budget.chunks(source, LIMIT)))) == (True, 1)
    assert plan.exchanges[1].steps[-1].text.endswith("\nSUMMARY")
    assert len(list(budget.chunks(prompt, LIMIT))) == 2


def test_a_long_run_of_work_keeps_every_call_and_most_of_the_last():
    calls = [Call("shell", f"step {number}", "x" * 20_000) for number in range(200)]
    plan, source = packed(chat(("go", *calls)))
    steps = plan.exchanges[0].steps
    assert (source, [step.input for step in steps]) == ("", [call.input for call in calls])
    assert len(steps[-1].result) > 5 * len(steps[0].result)


def test_the_oldest_images_are_named_and_left_out_of_a_request_that_would_be_too_large():
    exchanges = chat(*[("see", image(f"{n}.png", 3_700_000), Said("Seen.")) for n in range(7)])
    kept = budget.within_request(exchanges, [image("new.png", 3_700_000)])
    assert [len(exchange.attachments) for exchange in kept] == [0, 0, 0, 1, 1, 1, 1]
    assert kept[2].steps[0] == Note('These attachments did not fit, and are left out: ["2.png"]')


def test_chinese_and_japanese_are_not_undercounted():
    assert tokens.estimate("漢字かな" * 250) >= 1000 > tokens.estimate("four" * 250)


def random_chat(rng, limit):
    """Its parts range from nothing to several budgets, in scripts that cost more when encoded."""
    blobs = {}

    def text(scale):
        unit = rng.choice(["word ", "漢字", '"\\\n', "\x1b[0m", "😀", "a"])
        return "x" + unit * (int(scale * rng.random() ** 6) // len(unit))

    def step(scale):
        diff = "".join(f"{rng.choice(' +-')}{text(scale / 4)}\n" for _ in range(4))
        return rng.choice(
            [
                Said(text(scale)),
                Note(text(scale)),
                Call("shell", text(scale), text(scale), (text(scale),)),
                Call("read", text(200), text(scale)),
                Call(rng.choice(["edit", "write"]), text(200), diff=diff),
                Call("other", json.dumps({"q": text(scale)}), text(scale), name="mcp__a__b"),
            ]
        )

    def attachment(scale):
        name = f"{len(blobs)}{text(200)}"
        blobs[name] = (words := text(scale)).encode()
        pdf = Attachment(name, name, "pdf", "application/pdf", 9_000_000, 2_000)
        as_text = replace(pdf, limits=dict.fromkeys(IDENTITIES, "text_only"))
        return rng.choice([log(words, name), image(name, 3_000_000), pdf, as_text])

    turns = []
    for _ in range(rng.choice([1, 2, 3, 12])):
        scale, files = limit * rng.choice([0.01, 1, 20]), rng.choice([0, 0, 0, 2, 20])
        count = rng.choice([0, 1, 3, 60])
        steps = [step(scale / (1 + count // 10)) for _ in range(count)]
        turns.append((text(scale), *steps, *(attachment(scale) for _ in range(files))))
    return chat(*turns), blobs


def texts(value):
    """Every string that a model reads in a request."""
    if isinstance(value, dict):
        kept = (v for k, v in value.items() if k not in ("type", "source", "image_url"))
        return [text for inner in kept for text in texts(inner)]
    if isinstance(value, list | tuple):
        return [] if isinstance(value, Binary) else [t for inner in value for t in texts(inner)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("seed", range(3))
def test_the_budget_holds_for_any_shape_of_chat_in_every_form(seed):
    for number in range(40):
        rng = random.Random(f"{seed}/{number}")
        limit = rng.choice([2_000, 2_000, 5_000, 20_000])
        exchanges, blobs = random_chat(rng, limit)
        plan, source = packed(exchanges, limit, rng.choice([None, "SUMMARY", "漢" * 40_000]))
        plain = Job("c", "t", IDENTITIES["claude"], "", plan, blobs=blobs)
        project = replace(plain, workspace=Workspace("/a", "/a", "full"))
        attached = [plain.content(replace(exchange, prompt="")) for exchange in plan.exchanges]
        forms = [
            [attached, transcript(plan.exchanges, "")],
            *(claude.messages(job, plan.exchanges) for job in (plain, project)),
            *(list(codex.items(job, plan.exchanges, scripted=True)) for job in (plain, project)),
        ]
        media = [f for exchange in plan.exchanges for f in exchange.attachments if not f.is_text]
        for form in forms:
            spent = tokens.estimate("".join(texts(form))) + sum(file.tokens for file in media)
            assert spent <= limit, number
        assert sum(file.size for file in media) * 4 / 3 <= MAX_REQUEST_BYTES
        assert plan.exchanges[-1].turn_id == exchanges[-1].turn_id
        said = (s.text for e in plan.exchanges for s in e.steps if isinstance(s, Said))
        assert not any("Claudex" in text for text in said)
        portions = list(budget.chunks(source, limit))
        assert "".join(portions) == source
        assert all(tokens.estimate(portion) <= limit for portion in portions)
