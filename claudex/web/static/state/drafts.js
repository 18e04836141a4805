// What is typed and chosen for each chat but not yet sent. It survives a reload and a refusal.
// Each tab keeps its own. The one last typed in is also left for the next tab that is opened.

import { Cell } from "./cell.js";
import { isFresh, retireFreshId, route } from "./route.js";
import { onEvent } from "./socket.js";
import { keep, recall } from "./storage.js";

// `files` and `command` are what was picked from completion. A draft may also hold the fields of
// choice.js, and `sent`: the `{requestId, text, attached}` of a send whose fate is not yet known.
const BLANK = { text: "", attachments: [], files: [], command: null, sent: null };

/** The draft of the open chat. */
export const draft = new Cell(BLANK);

const OWN = "sessionStorage";
const drafts = new Map();
const keyOf = (chatId) => (isFresh(chatId) ? "draft" : `draft.${chatId}`);

export function draftOf(chatId) {
  const key = keyOf(chatId);
  if (!drafts.has(chatId)) drafts.set(chatId, { ...BLANK, ...(recall(key, OWN) ?? recall(key)) });
  return drafts.get(chatId);
}

export function editDraft(chatId, fields) {
  const edited = { ...draftOf(chatId), ...fields };
  store(chatId, edited, fields.text);
  drafts.set(chatId, edited);
  if (chatId === route.value.chatId) draft.set(edited);
}

/** Only words that are `typed` here take the place of those that another tab left. */
function store(chatId, value, typed) {
  const key = keyOf(chatId);
  const left = recall(key)?.text;
  if (typed || !left || left === draftOf(chatId).text) keep(key, value);
  keep(key, value, OWN);
}

/** The server has this request: clear what went, and keep what was typed since. */
export function settleDraft(chatId, requestId) {
  if (isFresh(chatId)) {
    draftOf(chatId); // Read it while it is still kept under the new chat's key.
    store(chatId, null);
    retireFreshId();
    editDraft(chatId, {});
  }
  const { text, attachments, files, sent } = draftOf(chatId);
  if (!sent || sent.requestId !== requestId) return;
  const rest = text.startsWith(sent.text) ? text.slice(sent.text.length) : text;
  const added = attachments.filter((file) => sent.attached?.includes(file.attachmentId) === false);
  editDraft(chatId, { ...BLANK, text: rest, attachments: added, files: rest ? files : [] });
}

export function followDrafts() {
  route.follow(({ chatId }) => draft.set(draftOf(chatId)));
  onEvent(({ type, chatId, chat, turn }) => {
    if (type === "turn.started") {
      settleDraft(chatId, turn.requestId);
    } else if (type === "chat.snapshot" && chat) {
      // The page may have been reloaded between a send and its answer.
      const { sent } = draftOf(chatId);
      const arrived = chat.turns.find(({ requestId }) => requestId === sent?.requestId);
      settleDraft(chatId, arrived?.requestId);
    } else if (type === "chat.deleted") {
      drafts.delete(chatId);
      keep(keyOf(chatId), null);
      keep(keyOf(chatId), null, OWN);
    }
  });
}
