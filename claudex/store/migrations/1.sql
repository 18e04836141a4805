CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    archived INTEGER NOT NULL,
    updated_at REAL NOT NULL,
    title_words TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX chats_by_age ON chats (archived, updated_at);

CREATE TABLE turns (
    id TEXT NOT NULL UNIQUE,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    parent_id TEXT,
    request_id TEXT,
    running INTEGER NOT NULL,
    words TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX turns_by_parent ON turns (chat_id, parent_id);
CREATE UNIQUE INDEX turns_by_request ON turns (chat_id, request_id);
CREATE INDEX turns_running ON turns (running) WHERE running;

-- The events of a running turn, a JSON line each. They are dropped once it has ended.
CREATE TABLE journal (
    turn_id TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    events BLOB NOT NULL
);
CREATE INDEX journal_by_turn ON journal (turn_id);

-- An engine's session has a row only while it is known to stand at the end of a turn.
CREATE TABLE sessions (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    id TEXT NOT NULL,
    turn_id TEXT NOT NULL,
    PRIMARY KEY (chat_id, id)
);

-- Exactly what an engine was told before a turn's prompt.
CREATE TABLE told (
    turn_id TEXT PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    body TEXT NOT NULL
);

CREATE TABLE summaries (
    id TEXT NOT NULL,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    body TEXT NOT NULL,
    UNIQUE (chat_id, id)
);

CREATE TABLE queue (
    id TEXT PRIMARY KEY,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    position INTEGER NOT NULL,
    request_id TEXT,
    body TEXT NOT NULL
);
CREATE INDEX queue_by_chat ON queue (chat_id, position);

CREATE TABLE attachments (
    id TEXT PRIMARY KEY,
    created_at REAL NOT NULL,
    body TEXT NOT NULL,
    text TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE TABLE attached (
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    attachment_id TEXT NOT NULL REFERENCES attachments ON DELETE CASCADE,
    PRIMARY KEY (chat_id, attachment_id)
);
CREATE INDEX attached_by_attachment ON attached (attachment_id);

-- The CLIs' own sessions that a chat was imported from or handed back to.
CREATE TABLE terminals (
    provider TEXT NOT NULL,
    session_id TEXT NOT NULL,
    chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    body TEXT NOT NULL,
    PRIMARY KEY (provider, session_id)
);

CREATE TABLE builds (
    id TEXT PRIMARY KEY,
    updated_at REAL NOT NULL,
    unsettled INTEGER NOT NULL,
    body TEXT NOT NULL
);

-- What was last heard of each allowance and context window, and which folders are trusted.
CREATE TABLE facts (name TEXT PRIMARY KEY, body TEXT NOT NULL);
