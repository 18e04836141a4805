"""A steer that races the end of a turn is taken or is the next turn, and is heard once."""

import time
from collections import Counter

from tests.soak import scale
from tests.support import tools
from tests.support.model import Step
from tests.support.world import eventually


def test_at_any_moment_on_the_real_clis(live, model, project, provider, rng, figure):
    def idle():
        chat = live.get("/api/chats/c")
        return not (chat["busy"] or chat["queue"]) and chat["turns"]

    model.otherwise = lambda request: Step("Done.")
    counts, steers = Counter(), []
    for number in range(scale(4, 40)):
        model.forget_script()
        model.on(f"work {number}", tools.run(provider, "true"))
        with live.sending(
            f"work {number}", provider, project=str(project), access="full"
        ) as stream:
            stream.until("handoff.done")
            time.sleep(rng.random() ** 2 * 0.6)
            steers.append(f"<steer {number}>")
            live.post("/api/chats/c/queue", message=steers[-1], provider=provider, steer=True)
        last = eventually(idle, 60)[-1]
        assert last["status"] == "completed"
        counts["too_late" if last["message"] == steers[-1] else "taken"] += 1
        assert [model.last.raw.count(steer) for steer in steers] == [1] * len(steers)
    turns = live.get("/api/chats/c", limit=500)["turns"]
    said = [part.get("message") for turn in turns for part in (turn, *turn["parts"])]
    assert [words for words in said if words in steers] == steers
    figure(f"Steers that raced the end of a turn, on {provider}", **counts)
