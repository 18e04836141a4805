// The open chat: watched over the socket, caught up after a drop, and paged backwards on demand.

import { get } from "./api.js";
import { Cell, PacedCell } from "./cell.js";
import { fold } from "./fold.js";
import { route } from "./route.js";
import { command, isOnline, onEvent } from "./socket.js";

const KEPT_EVENTS = 200;
const NO_CHAT = { chat: null, turns: [], hasMore: false, queue: [], background: [] };

/** `chat` is null until it is `loaded`, and after that if there is no such chat. */
export const thread = new PacedCell({ ...NO_CHAT, chatId: null, loaded: false, error: null });

/** The newest events of the open chat, for the panel that shows them. */
export const recentEvents = new PacedCell([]);

/** The `{chatId, turnId}` to bring into view once that chat is open. */
export const sought = new Cell(null);

const snapshots = new Cell(0);
let cursor = null;
let paging = null;

export function followThread() {
  route.follow(({ chatId }) => {
    const left = thread.value.chatId;
    if (chatId === left) return;
    if (left) command("unwatch", { chatId: left }).catch(() => {}); // A drop unwatches too.
    thread.set({ ...NO_CHAT, chatId, loaded: false, error: null });
    recentEvents.set([]);
    reload();
  });
  onEvent((event) => {
    if (event.type === "hello") watch();
    else if (event.chatId === thread.value.chatId) receive(event);
  });
}

/** Asks for a snapshot, in place of whatever is held. */
export function reload() {
  cursor = null;
  if (isOnline()) watch();
}

/** Makes a request that brings a snapshot, and resolves once that has been drawn. */
export async function redrawnBy(request) {
  let unsubscribe;
  const arrival = new Promise((resolve) => (unsubscribe = snapshots.subscribe(resolve)));
  await Promise.all([request(), arrival]).finally(unsubscribe);
  await new Promise(requestAnimationFrame);
}

/** Puts the page of turns before the first one in front. Callers share a request under way. */
export function loadOlder(limit) {
  paging ??= fetchOlder(limit).finally(() => (paging = null));
  return paging;
}

async function fetchOlder(limit) {
  const { chatId, turns } = thread.value;
  const before = turns[0].turnId;
  const page = await get(`/chats/${chatId}`, { before, limit });
  if (thread.value.turns[0]?.turnId !== before) return; // The chat or its branch has changed.
  thread.patch({ turns: [...page.turns, ...thread.value.turns], hasMore: page.hasMore });
}

async function watch() {
  const { chatId } = thread.value;
  const resuming = cursor !== null;
  try {
    await command("watch", { chatId, cursor });
    if (!resuming || !thread.value.chat) return;
    // A cursor brings back the turns' events, but not what became of the chat around them.
    const { turns, hasMore, ...rest } = await command("getChat", { chatId, limit: 1 });
    if (chatId === thread.value.chatId) thread.patch(unpack(rest));
  } catch (error) {
    if (chatId === thread.value.chatId && isOnline()) thread.patch({ error });
  }
}

function receive(event) {
  recentEvents.set([...recentEvents.value.slice(1 - KEPT_EVENTS), event]);
  if (event.seq) {
    if (!cursor || event.seq <= cursor.seq) return; // The snapshot holds it, or will.
    cursor = { ...cursor, seq: event.seq };
  }
  switch (event.type) {
    case "chat.snapshot": {
      cursor = event.cursor;
      const { turns, hasMore, ...rest } = event.chat ?? {};
      const held = event.chat ? { turns, hasMore, ...unpack(rest) } : NO_CHAT;
      thread.patch({ ...held, loaded: true, error: null });
      return snapshots.set(snapshots.value + 1);
    }
    case "chat.updated":
      return thread.patch({ chat: event.chat });
    case "chat.deleted":
      return thread.patch(NO_CHAT);
    case "queue.updated":
      return thread.patch({ queue: event.queue });
    case "background.updated": {
      const late = (turns, ended) => fold(turns, { type: "action.updated", ...ended });
      const turns = (event.ended ?? []).reduce(late, thread.value.turns);
      return thread.patch({ background: event.background, turns });
    }
  }
  const turns = fold(thread.value.turns, event);
  if (turns) thread.patch({ turns, hasMore: Boolean(turns[0]?.parentId) });
  else reload();
}

function unpack({ queue = [], background = [], ...chat }) {
  return { chat, queue, background };
}
