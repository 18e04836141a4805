// The ways to start, stop and steer a turn in the open chat.

import { post } from "./api.js";
import { choose, current, pickFor, picks } from "./choice.js";
import { draftOf, editDraft, settleDraft } from "./drafts.js";
import { findTurn } from "./fold.js";
import { settings } from "./settings.js";
import { command } from "./socket.js";
import { redrawnBy, thread } from "./thread.js";

const idOf = (attachment) => attachment.attachmentId;

/** A path under the open chat. */
export const here = (path = "") => `/chats/${thread.value.chatId}${path}`;

/** Sends the draft, or queues it behind a running turn; `now` stops that, `steer` joins it. */
export async function sendDraft(when = {}, via = /** @type {Function?} */ (null)) {
  const { chatId, chat } = thread.value;
  const { text, attachments, sent, ...picked } = draftOf(chatId);
  const { project, access, share, ...how } = current();
  // The same words keep their id, in case the first attempt arrived and only its answer was lost.
  const requestId = sent?.text === text ? sent.requestId : crypto.randomUUID();
  editDraft(chatId, { sent: { requestId, text, attached: attachments.map(idOf) } });
  const fields = spell({
    ...how,
    ...(chat ? {} : { project, access, share }),
    ...stillIn(text, picked),
    message: text,
    attachments: attachments.map(idOf),
    requestId,
  });
  const enqueue = () => post(`/chats/${chatId}/queue`, { ...fields, ...when });
  if (via) await via(fields);
  else if (chat?.busy) await enqueue();
  else {
    await command("send", { chatId, ...fields }).catch((error) =>
      error.words.kind === "busy" ? enqueue() : Promise.reject(error),
    );
  }
  settleDraft(chatId, requestId);
  if (how.compare || how.worktree) editDraft(chatId, { compare: false, worktree: false });
}

/** The other side, if the turn is one side of a race. */
export function racedWith({ rivalId, worktree }) {
  const other = worktree && rivalId && findTurn(thread.value.turns, rivalId);
  return other && other.worktree?.folder !== worktree.folder ? other : null;
}

/** Sends a turn's prompt again as a new branch beside it, edited or to another engine. */
export function resend(turn, { message = turn.message, provider = current().provider }) {
  const kept = ({ name }) => mentions(message, name) || !mentions(turn.message, name);
  const attachments = turn.attachments?.filter(kept).map(idOf);
  const fields = { ...stillIn(message, turn), attachments };
  const rival = racedWith(turn)?.provider; // Either worktree holds one side's work already.
  const race = rival && { provider: turn.provider, rival, compare: true, worktree: true };
  const again = { ...fields, message, plan: turn.plan, ...race };
  return send(race?.provider ?? provider, again, { parentId: turn.parentId });
}

export function carryOutPlan(provider, message) {
  choose({ plan: false });
  return send(provider, { message });
}

export const stop = () => post(here("/interrupt"));
export const answer = ({ approvalId, chatId = thread.value.chatId }, fields) =>
  post(`/chats/${chatId}/approvals/${approvalId}`, fields);

export async function moveHead(turnId) {
  choose({ provider: undefined });
  await redrawnBy(() => post(here("/head"), { turnId }));
}

function send(provider, fields, place = {}) {
  choose({ provider: undefined });
  const spelt = spell({ provider, ...pickFor(provider), ...fields });
  const { chatId } = thread.value;
  return command("send", { chatId, ...spelt, ...place, requestId: crypto.randomUUID() });
}

/** Anything may follow but more of a path: `@a.txt.` names a.txt, and `@a.txt.bak` does not. */
export const mentions = (text, path) =>
  text.split(`@${path}`).some((rest, at) => at && !/^[./-]*[\w\p{sc=Latn}]/u.test(rest));

/** Of a command and files that were picked, those that the text still names. */
function stillIn(text, { command: name, files = [] }) {
  return {
    command: name && text.split(/\s/, 1)[0] === `/${name}` ? name : null,
    files: files.filter((path) => mentions(text, path)),
  };
}

/** A send's fields, with the failover setting, and without those that say nothing. */
function spell({ message, ...options }) {
  const all = { ...options, failover: settings.value.failover && !options.compare };
  if (all.failover || all.compare) all.picks = picks();
  const given = Object.entries(all).filter(([, value]) => value && value.length !== 0);
  return { message, ...Object.fromEntries(given) };
}
