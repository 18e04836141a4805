// Tells of news that the user is not looking at: by title, notification and screen reader.

import { say, t } from "../text/i18n.js";
import { Cell } from "./cell.js";
import { chats } from "./chats.js";
import { NAMES } from "./engines.js";
import { findTurn, textOf } from "./fold.js";
import { unread } from "./inbox.js";
import { settings } from "./settings.js";
import { connection, onEvent } from "./socket.js";
import { thread } from "./thread.js";

const LONGEST_ANNOUNCEMENT = 1_000;

/** `{id, text}`, for the live region. */
export const announcement = new Cell(null);

export function watchForNews() {
  settings.follow(({ notify }) => notify && import("../inbox/notifications.js").catch(() => {}));
  onEvent((event) => {
    if (event.type === "turn.ended") announceEnd(event);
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

function retitle() {
  const waiting = chats.value.list.some((chat) => chat.waiting);
  const news = waiting ? t("Needs your answer") : unread.value.length > 0 && t("Turn ended");
  const words = [document.hidden && news && `● ${news}`, thread.value.chat?.title, "Claudex"];
  const title = connection.value.status === "locked" ? "Claudex" : words.filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
}
