"""Everyday requests do the same work in a store ten times as large, counted in SQLite's steps."""

from contextlib import closing

from msgspec.structs import replace

from claudex.protocol.turns import PLAIN, Anchor, Chat, Turn
from claudex.store import chats, database, handoffs, queue, rows, turns

CHAT = Chat("long", "Long", "turn-0", 0, 0)
ANCHOR = Anchor("claude", PLAIN, "session", "mark")
NEXT = Turn("next", "turn-0", "a prompt", "claude", request_id="again")
REQUESTS = [
    (chats.read_chats, None, 20),
    (chats.read_page, "long", None, 20),
    (chats.read_page, "long", "turn-20", 20),
    (queue.read_queue, "long"),
    (turns.find_request, "long", "again"),
    (turns.find_request, "long", None),
    (handoffs.plan_turn, "long", "turn-0", "claude", PLAIN, True),
    (turns.begin_turns, CHAT, [NEXT], ["session"], None),
    (turns.journal, "next", b""),
    (turns.end_turn, "long", replace(NEXT, status="completed", anchor=ANCHOR)),
    (chats.remove_chat, "chat-1"),
    (turns.recover,),
]


def steps_of_each(path, size):
    with closing(database.open_store(path)) as db:
        with db:
            db.execute("BEGIN")
            rows.put_chat(db, CHAT)
            for age in range(size):
                turn = Turn(f"turn-{age}", f"turn-{age + 1}", "a prompt", "claude")
                turn = replace(turn, status="completed", anchor=ANCHOR, request_id=str(age))
                rows.put_turn(db, "long", turn)
                rows.put_chat(db, Chat(f"chat-{age}", "Short", None, age, age))
        for query, *arguments in REQUESTS:
            steps = []
            db.set_progress_handler(lambda steps=steps: steps.append(1), 1)
            with db:
                query(db, *arguments)
            yield len(steps)


def test_no_everyday_request_reads_the_whole_store(tmp_path):
    small, large = steps_of_each(tmp_path / "small", 50), steps_of_each(tmp_path / "large", 500)
    for request, few, many in zip(REQUESTS, small, large, strict=True):
        assert 0 < many <= few * 1.1, request
