PRAGMA application_id=1129071704;
PRAGMA user_version=1;
BEGIN TRANSACTION;
CREATE TABLE attached (
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        attachment_id TEXT NOT NULL REFERENCES attachments ON DELETE CASCADE,
        PRIMARY KEY (chat_id, attachment_id)
    );
CREATE TABLE attachments (
        id TEXT PRIMARY KEY,
        created_at REAL NOT NULL,
        body TEXT NOT NULL,
        text TEXT NOT NULL,
        data BLOB NOT NULL
    );
CREATE TABLE builds (
        id TEXT PRIMARY KEY,
        updated_at REAL NOT NULL,
        unsettled INTEGER NOT NULL,
        body TEXT NOT NULL
    );
CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        archived INTEGER NOT NULL,
        updated_at REAL NOT NULL,
        title_words TEXT NOT NULL,
        body TEXT NOT NULL
    );
INSERT INTO "chats" VALUES('c',0,1.79837615537359857558e+09,'sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls...','{"chatId":"c","title":"sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls…","head":"483f08bac56343758680f5877e223c43","createdAt":1798376152.2931886,"updatedAt":1798376155.3735986,"project":"/home/user/project","access":"full","archived":false,"undecided":false,"allowed":[]}');
CREATE TABLE facts (name TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "facts" VALUES('window codex ','258400');
CREATE TABLE journal (
        turn_id TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
        events BLOB NOT NULL
    );
CREATE TABLE queue (
        id TEXT PRIMARY KEY,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        position INTEGER NOT NULL,
        request_id TEXT,
        body TEXT NOT NULL
    );
CREATE TABLE sessions (
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        id TEXT NOT NULL,
        turn_id TEXT NOT NULL,
        PRIMARY KEY (chat_id, id)
    );
INSERT INTO "sessions" VALUES('c','01a2b792-61e9-7e43-bd44-9ef3e2996bf1','57f079fed3ee4c2883b9fdae16f5c2b2');
CREATE TABLE summaries (
        id TEXT NOT NULL,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        body TEXT NOT NULL,
        UNIQUE (chat_id, id)
    );
CREATE TABLE terminals (
        provider TEXT NOT NULL,
        session_id TEXT NOT NULL,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        body TEXT NOT NULL,
        PRIMARY KEY (provider, session_id)
    );
CREATE TABLE told (
        turn_id TEXT PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
        body TEXT NOT NULL
    );
CREATE TABLE turns (
        id TEXT NOT NULL UNIQUE,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        parent_id TEXT,
        request_id TEXT,
        running INTEGER NOT NULL,
        words TEXT NOT NULL,
        body TEXT NOT NULL
    );
INSERT INTO "turns" VALUES('68a1237538714a9fa4ac51ece300b607','c',NULL,NULL,0,'sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls > new/run; chmod +x new/run
re: sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls > new/run; chmod +x new/run
sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls > new/run; chmod +x new/run','{"turnId":"68a1237538714a9fa4ac51ece300b607","parentId":null,"message":"sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls > new/run; chmod +x new/run","provider":"codex","model":null,"effort":null,"requestId":null,"simulated":false,"createdAt":1798376152.2941086,"origin":"user","project":"/home/user/project","access":"full","plan":false,"command":null,"attachments":[],"rivalId":null,"status":"completed","answeredBy":"gpt-6.1-sol","parts":[{"type":"action","actionId":"exec-39cf9008-6f71-4a84-9e7b-5fc0c38975c5","kind":"command","title":"sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls > new/run; chmod +x new/run","status":"done","exitCode":0,"output":"","diff":"","parentId":null},{"type":"text","blockId":1,"text":"re: sed -i s/3/three/ kept.txt; rm gone.txt; mkdir new; echo ls > new/run; chmod +x new/run","done":true}],"todos":[],"error":null,"usage":{"inputTokens":300,"cachedTokens":100,"outputTokens":40,"costUsd":null,"contextTokens":150,"contextWindow":258400},"handoff":{"method":"new","carried":0,"summarised":0,"leftOut":0,"transcript":false,"summaryId":null},"changes":{"before":"7eb6649ca67b9d4d3aca6d6403aef15a3a9c54b0","after":"8bb48b3a531b1f1749f854541f8b23fa42a7c078","files":[{"path":"gone.txt","added":0,"removed":1},{"path":"kept.txt","added":1,"removed":1},{"path":"new/run","added":1,"removed":0}],"undone":false},"retry":null,"silentSince":null,"anchor":{"provider":"codex","profile":"/home/user/project","session":"01a2b792-61e9-7e43-bd44-9ef3e2996bf1","mark":"01a2b792-6233-7d21-bdb4-5fd1f369fbba","family":"3000","briefing":"","todos":[]}}');
INSERT INTO "turns" VALUES('57f079fed3ee4c2883b9fdae16f5c2b2','c','68a1237538714a9fa4ac51ece300b607',NULL,0,'echo more >> kept.txt
re: echo more >> kept.txt
echo more >> kept.txt','{"turnId":"57f079fed3ee4c2883b9fdae16f5c2b2","parentId":"68a1237538714a9fa4ac51ece300b607","message":"echo more >> kept.txt","provider":"codex","model":null,"effort":null,"requestId":null,"simulated":false,"createdAt":1798376154.664549,"origin":"user","project":"/home/user/project","access":"full","plan":false,"command":null,"attachments":[],"rivalId":null,"status":"completed","answeredBy":"gpt-6.1-sol","parts":[{"type":"action","actionId":"exec-9b662d5b-5f57-4f20-8af8-6e7ec89fe7c0","kind":"command","title":"echo more >> kept.txt","status":"done","exitCode":0,"output":"","diff":"","parentId":null},{"type":"text","blockId":1,"text":"re: echo more >> kept.txt","done":true}],"todos":[],"error":null,"usage":{"inputTokens":300,"cachedTokens":100,"outputTokens":40,"costUsd":null,"contextTokens":150,"contextWindow":258400},"handoff":{"method":"reused","carried":0,"summarised":0,"leftOut":0,"transcript":false,"summaryId":null},"changes":{"before":"8bb48b3a531b1f1749f854541f8b23fa42a7c078","after":"17a4d822c1aa52948a78d7b6ee7f8459cf4dbedd","files":[{"path":"kept.txt","added":1,"removed":0}],"undone":true},"retry":null,"silentSince":null,"anchor":{"provider":"codex","profile":"/home/user/project","session":"01a2b792-61e9-7e43-bd44-9ef3e2996bf1","mark":"01a2b792-6674-76c1-84f9-1ced52e7949d","family":"3000","briefing":"","todos":[]}}');
INSERT INTO "turns" VALUES('483f08bac56343758680f5877e223c43','c','57f079fed3ee4c2883b9fdae16f5c2b2',NULL,0,'[from claudex] the user undid the file changes of the reply to "echo more >> kept.txt": kept.txt
','{"turnId":"483f08bac56343758680f5877e223c43","parentId":"57f079fed3ee4c2883b9fdae16f5c2b2","message":"[From Claudex] The user undid the file changes of the reply to \"echo more >> kept.txt\": kept.txt","provider":"codex","model":null,"effort":null,"requestId":null,"simulated":false,"createdAt":1798376155.3735986,"origin":"undo","project":"/home/user/project","access":null,"plan":false,"command":null,"attachments":[],"rivalId":null,"status":"completed","answeredBy":null,"parts":[{"type":"notice","kind":"undo","message":"You undid a reply''s changes to: kept.txt","template":"You undid a reply''s changes to: {files}","params":{"files":"kept.txt"}}],"todos":[],"error":null,"usage":null,"handoff":null,"changes":null,"retry":null,"silentSince":null,"anchor":null}');
CREATE INDEX chats_by_age ON chats (archived, updated_at);
CREATE INDEX turns_by_parent ON turns (chat_id, parent_id);
CREATE UNIQUE INDEX turns_by_request ON turns (chat_id, request_id);
CREATE INDEX turns_running ON turns (running) WHERE running;
CREATE INDEX journal_by_turn ON journal (turn_id);
CREATE INDEX queue_by_chat ON queue (chat_id, position);
CREATE INDEX attached_by_attachment ON attached (attachment_id);
COMMIT;
