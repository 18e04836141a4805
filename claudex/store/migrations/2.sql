-- No table changes. Turns, chats and handoff records may now hold values that format 1 cannot read,
-- such as a stopped action or a carried call, so an older Claudex must refuse the store.

-- A worktree outlives its chat, so `chat_id` is no foreign key.
CREATE TABLE worktrees (
    id TEXT PRIMARY KEY,
    chat_id TEXT NOT NULL,
    folder TEXT NOT NULL,
    body TEXT NOT NULL
);
