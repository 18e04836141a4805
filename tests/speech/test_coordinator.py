"""What the Coordinator makes of a transcript. The sentences are model-labelled."""

import json

import pytest

from claudex.builds.commands import Say
from claudex.builds.decisions import coordinator, plan
from claudex.builds.records import Build


def told(text, *, spoken):
    build = Build("b", "", None, "claude", "host", 0, 0)
    return plan.add_request(build, 0, Say("b", text, spoken=spoken))


@pytest.mark.parametrize(
    ("transcript", "titles"),
    [
        ("Good morning, how was your weekend?\nI need a coffee. Please sit down.", []),
        ("Thank you. I saw your photos. We don't need a gallery.", []),
        ("早上好，周末过得怎么样？我想喝咖啡。不要加相册。", []),
        ("おはようございます。コーヒーが飲みたい。写真は載せないでください。", []),
        ("Nice day.\nWell, let's add a menu and prices.", ["Let's add a menu", "Prices"]),
        ("I'd like it a bit warmer. Thanks!", ["I'd like it a bit warmer"]),
        ("天气真好。对了，请加上营业时间。", ["请加上营业时间"]),
        ("いい天気ですね。営業時間を追加してください。", ["営業時間を追加してください"]),
    ],
)
def test_the_demo_plans_wishes_and_not_small_talk(transcript, titles):
    decision = coordinator.scripted(told(transcript, spoken=True))
    assert [item.title for item in decision.add] == titles
    assert bool(decision.intent) == bool(titles)


@pytest.mark.parametrize("spoken", [True, False])
def test_whatever_its_prompt_a_model_is_told_how_to_read_a_transcript(spoken):
    prompt = coordinator.prompt("A user's own prompt.", told('"} hi', spoken=spoken), ["static"])
    rules, _, state = prompt.partition("\n{")
    (request,) = json.loads("{" + state)["newRequests"]
    assert (request["text"], "spoken" in request) == ('"} hi', spoken)
    assert ("Small talk" in rules) == spoken
