// What is yet to be sent to a chat's author: the user's comments, and the findings that are ticked.
// It is kept in the browser, so it survives a reload, and tabs share it.

import { begin } from "../state/api.js";
import { Cell } from "../state/cell.js";
import { current } from "../state/choice.js";
import { uncover } from "../state/overlays.js";
import { onEvent } from "../state/socket.js";
import { keep, onKeptElsewhere, recall } from "../state/storage.js";
import { sends } from "../thread/scrolling.js";

/**
 * @typedef {{path: string, line: number | null, severity: string, text: string}} Finding
 * @typedef {{turnId: string, provider: string, findings: Finding[]}} Review
 * @typedef {{path: string, line: number, side: "new" | "old", quote: string}} Place
 * @typedef {Place & {id: string}} Comment
 * @typedef {object} Remarks
 * @property {Comment[]} comments
 * @property {Record<string, string>} texts Of the comments. Apart, so that typing moves none.
 * @property {Record<string, number[]>} unticked The findings of each review.
 */

/** @type {Remarks} */
const NONE = { comments: [], texts: {}, unticked: {} };

/** @type {Map<string, Cell>} */
const cells = new Map();

onEvent((/** @type {{type: string, chatId: string}} */ { type, chatId }) => {
  if (type === "chat.deleted") keep(`remarks.${chatId}`, null);
});

/** @param {string} chatId @returns {Cell} It holds `Remarks`. */
export function remarksOf(chatId) {
  const key = `remarks.${chatId}`;
  const cell = cells.get(chatId) ?? new Cell(recall(key) ?? NONE);
  if (!cells.has(chatId)) {
    cells.set(chatId, cell);
    onKeptElsewhere(key, (/** @type {Remarks?} */ kept) => cell.set(kept ?? NONE));
  }
  return cell;
}

/** @type {(chatId: string, edit: (now: Remarks) => Partial<Remarks>) => void} */
function change(chatId, edit) {
  const cell = remarksOf(chatId);
  cell.patch(edit(cell.value));
  keep(`remarks.${chatId}`, cell.value);
}

/** @type {(chatId: string, place: Place) => string} Gives its id. */
export function addComment(chatId, place) {
  const id = crypto.randomUUID();
  change(chatId, ({ comments }) => ({ comments: [...comments, { ...place, id }] }));
  return id;
}

/** @type {(chatId: string, id: string, text: string) => void} */
export const editComment = (chatId, id, text) =>
  change(chatId, ({ texts }) => ({ texts: { ...texts, [id]: text } }));

/** @type {(chatId: string, ids: string[]) => void} */
export const removeComments = (chatId, ids) =>
  change(chatId, ({ comments, texts }) => ({
    comments: comments.filter(({ id }) => !ids.includes(id)),
    texts: Object.fromEntries(Object.entries(texts).filter(([id]) => !ids.includes(id))),
  }));

/** @type {(remarks: Remarks) => Comment[]} */
export const written = ({ comments, texts }) => comments.filter(({ id }) => texts[id]?.trim());

/** @type {(remarks: Remarks, review?: Review) => number[]} */
export const ticked = ({ unticked }, review) =>
  [...(review?.findings.keys() ?? [])].filter((n) => !unticked[review?.turnId ?? ""]?.includes(n));

/** @type {(chatId: string, turnId: string, numbers: number[], on: boolean) => void} */
export const tick = (chatId, turnId, numbers, on) =>
  change(chatId, ({ unticked }) => {
    const others = (unticked[turnId] ?? []).filter((number) => !numbers.includes(number));
    return { unticked: { ...unticked, [turnId]: on ? others : [...others, ...numbers] } };
  });

/**
 * Sends the ticked findings of `review`, and `comments`, as one prompt to the composer's engine.
 * @type {(chatId: string, review: Review | undefined, comments: Comment[]) => Promise<void>}
 */
export async function send(chatId, review, comments) {
  const remarks = remarksOf(chatId).value;
  const findings = ticked(remarks, review);
  const { provider, model, effort } = current();
  await begin(`/chats/${chatId}/comments`, {
    comments: comments.map(({ id, ...place }) => ({ ...place, text: remarks.texts[id] })),
    ...(review && { turnId: review.turnId, findings }),
    provider,
    model,
    effort,
    requestId: crypto.randomUUID(),
  });
  removeComments(chatId, comments.map(({ id }) => id));
  if (review) tick(chatId, review.turnId, findings, false);
  showReply();
}

/** Brings the turn that has just begun into sight. */
export function showReply() {
  uncover();
  sends.set(sends.value + 1);
}
