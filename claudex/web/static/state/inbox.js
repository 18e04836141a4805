// What needs the user, and word to the server of what they are looking at.

import { Cell } from "./cell.js";
import { route } from "./route.js";
import { command, onEvent } from "./socket.js";

const IDLE = 60_000; // With no input for so long, the user has left the desk.
const RENEWAL = 10_000;

export const inbox = new Cell([]);

/** The ids of chats whose turn ended unseen. */
export const unread = new Cell([]);

const viewerId = `${Math.random()}`;
let lookedAt = Date.now();

export function followInbox() {
  onEvent((/** @type {{type: string}} */ { type }) => {
    if (type === "hello") look();
    if (/^(hello|(chat|inbox).updated|(chat|build).deleted)$/.test(type)) load();
  });
  const used = () => {
    lookedAt = Date.now();
    look();
  };
  route.subscribe(used);
  document.addEventListener("visibilitychange", used);
  for (const input of ["pointermove", "pointerdown", "keydown", "wheel"]) {
    addEventListener(input, () => Date.now() - lookedAt > RENEWAL && used(), { passive: true });
  }
}

/** @returns {{chatId?: string, buildId?: string}} */
function inView() {
  const { chatId, fresh, buildId } = route.value;
  if (document.hidden || Date.now() - lookedAt > IDLE) return {};
  return fresh ? { buildId } : { chatId };
}

// If one of these fails, the next connection asks again.
const look = () => command("look", { viewerId, ...inView() }).catch(() => {});
const load = () => command("getInbox", {}).then(show, () => {});

/** @param {{items: import("../inbox/Inbox.js").Item[]}} answer */
function show({ items }) {
  const { chatId, buildId } = inView();
  const ended = items.filter((item) => !item.approval && !item.until);
  const seen = ended.filter((item) => item.chatId === chatId || item.buildId === buildId);
  if (seen.length > 0) look();
  inbox.set(items.filter((item) => !seen.includes(item)));
  unread.set(ended.flatMap((item) => (seen.includes(item) ? [] : (item.chatId ?? []))));
}
