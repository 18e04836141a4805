// Tells of news that the user is not looking at: by title, notification, mark and screen reader.

import { say, t } from "../text/i18n.js";
import { Cell } from "./cell.js";
import { chats } from "./chats.js";
import { NAMES } from "./engines.js";
import { findTurn, textOf } from "./fold.js";
import { unread } from "./inbox.js";
import { openChat, route } from "./route.js";
import { settings } from "./settings.js";
import { connection, onEvent } from "./socket.js";
import { thread } from "./thread.js";

const LONGEST_ANNOUNCEMENT = 1_000;

/** `{id, text}`, for the live region. */
export const announcement = new Cell(null);

let push;

export function watchForNews() {
  settings.follow(async ({ notify }) => {
    if (notify) push ??= (await import("../inbox/push.js").catch(() => {}))?.push;
  });
  onEvent((event) => {
    if (event.type === "chat.updated") compare(event.chat);
    else if (event.type === "turn.ended") announceEnd(event);
    else if (event.type === "approval.requested") {
      announce(t("Waiting for your answer: {title}", { title: event.approval.title }));
    }
  });
  document.addEventListener("visibilitychange", retitle);
  for (const source of [thread, chats, unread, connection]) source.subscribe(retitle);
}

export function announce(text) {
  announcement.set({ id: (announcement.value?.id ?? 0) + 1, text });
}

function announceEnd({ turnId, status, error }) {
  const turn = findTurn(thread.value.turns, turnId);
  if (!turn || turn.origin === "undo") return;
  const name = NAMES[turn.provider];
  const text = textOf(turn).slice(0, LONGEST_ANNOUNCEMENT);
  if (error) announce(say(error));
  else if (status === "interrupted") announce(t("{name} was stopped.", { name }));
  else if (text) announce(t("{name} replied: {text}", { name, text }));
  else announce(t("{name} has finished.", { name }));
}

function compare(chat) {
  const before = chats.value.list.find(({ chatId }) => chatId === chat.chatId);
  if (!document.hidden && chat.chatId === route.value.chatId) return;
  if (chat.waiting && !before?.waiting) {
    notify(chat, t("Needs your answer"));
  } else if (before?.busy && !chat.busy) {
    notify(chat, t("Turn ended"));
  }
}

function notify({ chatId, title }, body) {
  const allowed = settings.value.notify && window.Notification?.permission === "granted";
  if (!allowed || !document.hidden || push?.value.state === "on") return;
  // The tag makes one notification of those from several tabs.
  new Notification(title, { body, tag: chatId }).onclick = () => {
    window.focus();
    openChat(chatId);
  };
}

function retitle() {
  const waiting = chats.value.list.some((chat) => chat.waiting);
  const news = waiting ? t("Needs your answer") : unread.value.length > 0 && t("Turn ended");
  const words = [document.hidden && news && `● ${news}`, thread.value.chat?.title, "Claudex"];
  const title = connection.value.status === "locked" ? "Claudex" : words.filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
}
