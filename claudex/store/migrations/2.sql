-- No table changes. Turns, chats and handoff records may now hold values that format 1 cannot read,
-- such as a stopped action or a carried call, so an older Claudex must refuse the store.

-- A worktree outlives its chat, so `chat_id` is no foreign key.
CREATE TABLE worktrees (
    id TEXT PRIMARY KEY,
    chat_id TEXT NOT NULL,
    folder TEXT NOT NULL,
    body TEXT NOT NULL
);

-- The turn that took each steering request, so that a repeat of the request is known for one.
CREATE TABLE steers (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    turn_id TEXT NOT NULL,
    PRIMARY KEY (chat_id, request_id)
);

-- What each turn, summary and call of a build's Coordinator spent. A row outlives its chat.
CREATE TABLE ledger (
    id TEXT PRIMARY KEY,
    at REAL NOT NULL,
    purpose TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT,
    project TEXT,
    turns INTEGER NOT NULL,
    usage TEXT
);
CREATE INDEX ledger_by_age ON ledger (at);
INSERT INTO ledger
SELECT id, coalesce(json_extract(body, '$.createdAt'), 0),
    iif(json_extract(body, '$.origin') = 'build', 'build', 'chat'),
    json_extract(body, '$.provider'),
    coalesce(json_extract(body, '$.answeredBy'), json_extract(body, '$.model')),
    iif(json_extract(body, '$.origin') = 'build', NULL, json_extract(body, '$.project')),
    1, json_extract(body, '$.usage')
FROM turns
WHERE NOT running AND iif(json_valid(body), json_extract(body, '$.origin'), 'undo') NOT IN ('import', 'undo');
INSERT OR IGNORE INTO ledger
SELECT summaries.id, ledger.at, 'summary', json_extract(body, '$.provider'), NULL, ledger.project,
    0, json_extract(body, '$.usage')
FROM summaries JOIN ledger ON ledger.id = iif(json_valid(body), json_extract(body, '$.lastId'), NULL);
INSERT OR IGNORE INTO ledger
SELECT json_extract(value, '$.messageId'), json_extract(value, '$.createdAt'), 'build',
    json_extract(value, '$.provider'), NULL, NULL, 0, json_extract(value, '$.usage')
FROM builds, json_each(iif(json_valid(body), body, '{}'), '$.messages')
WHERE json_extract(value, '$.role') = 'coordinator' AND json_extract(value, '$.usage') NOT NULL;
-- What has ended in a chat or a build, until someone has seen it. Older turns count as seen.
CREATE TABLE unseen (
    id TEXT PRIMARY KEY,
    chat_id TEXT REFERENCES chats ON DELETE CASCADE,
    build_id TEXT REFERENCES builds ON DELETE CASCADE,
    kind TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX chats_waiting ON chats (id) WHERE instr(body, '"wait":{');

-- The turns that a chat's head was moved to, in order, each with the chat's newest turn then.
CREATE TABLE visits (
    turn_id TEXT NOT NULL UNIQUE REFERENCES turns (id) ON DELETE CASCADE,
    newest_id TEXT NOT NULL
);

-- Commands that run unasked. Without a chat, a rule holds for its whole project.
CREATE TABLE command_rules (
    id TEXT PRIMARY KEY,
    prefix TEXT NOT NULL,
    project TEXT NOT NULL,
    chat_id TEXT REFERENCES chats ON DELETE CASCADE
);

-- Where each build is online, and which of its versions have been.
CREATE TABLE publications (
    build_id TEXT PRIMARY KEY REFERENCES builds ON DELETE CASCADE,
    body TEXT NOT NULL
);
-- A build's lists, an entry to a row, so that a change writes only what it touches.
CREATE TABLE build_entries (
    build_id TEXT NOT NULL REFERENCES builds ON DELETE CASCADE,
    list TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (build_id, list, position)
);
INSERT INTO build_entries
SELECT builds.id, lists.key, entries.key, entries.value
FROM builds, json_each(iif(json_valid(body), body, '{}')) AS lists, json_each(
    iif(lists.key IN ('items', 'messages', 'checkpoints', 'runs'), lists.value, '[]')
) AS entries;
UPDATE builds SET body = json_remove(body, '$.items', '$.messages', '$.checkpoints', '$.runs')
WHERE json_valid(body);
