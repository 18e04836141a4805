// The one WebSocket: it reconnects by itself, hands out events, and pairs commands with replies.

import { t } from "../text/i18n.js";
import { Refusal, unreachable } from "./api.js";
import { Cell } from "./cell.js";
import { parse } from "./incoming.js";
import { token } from "./token.js";

const UNAUTHORIZED = 4401;
const FIRST_DELAY = 250;
const LONGEST_DELAY = 4_000;
const LONGEST_FRAME = 4_000_000; // Characters. The server hangs up on a frame of 13 MB.
const PATIENCE = 40_000; // The server speaks at least every 15 s.

/** `status` is `connecting`, `online`, `offline` or `locked`; `mode` is `demo` or `live`. */
export const connection = new Cell({ status: "connecting", mode: null });

const listeners = new Set();
const unanswered = new Map();
let socket = null;
let lastId = 0;
let delay = FIRST_DELAY;
let timer;
let heardAt = 0;

export const isOnline = () => connection.value.status === "online";

/** Listeners hear an event in the order in which they were added. Returns the way to stop. */
export function onEvent(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/**
 * Sends a command and gives its result. If the connection drops first, a command with a
 * `requestId` is sent again on the next one, since the server acts on an id once. Others fail.
 */
export function command(type, fields) {
  if (!isOnline()) return Promise.reject(unreachable());
  const frame = JSON.stringify({ type, id: ++lastId, ...fields });
  if (frame.length > LONGEST_FRAME) {
    const message = t("A message holds at most 1,000,000 characters.");
    return Promise.reject(new Refusal({ kind: "too_large", message }));
  }
  return new Promise((resolve, reject) => {
    unanswered.set(lastId, { frame, resolve, reject, repeatable: "requestId" in fields });
    socket.send(frame);
  });
}

export function keepConnected() {
  token.follow(connect);
  // A phone that slept or changed networks may hold a socket that is dead but not yet closed.
  const recheck = () => {
    const silent = isOnline() && Date.now() - heardAt > PATIENCE / 2;
    if (silent || connection.value.status === "offline") connect();
  };
  document.addEventListener("visibilitychange", recheck);
  addEventListener("online", recheck);
}

export function connect() {
  hangUp();
  if (!token.value) return connection.patch({ status: "locked" });
  if (connection.value.status !== "offline") connection.patch({ status: "connecting" });
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws`);
  socket.onopen = () => socket.send(token.value);
  socket.onclose = ({ code }) => lose(code);
  socket.onmessage = async ({ data }) => {
    after(PATIENCE, lose);
    heardAt = Date.now();
    const from = socket;
    const events = await parse(data);
    if (from === socket) events.forEach(receive);
  };
  after(PATIENCE, lose);
}

function receive(event) {
  if (event.type === "reply") return settle(event);
  if (event.type === "hello") {
    delay = FIRST_DELAY;
    connection.patch({ status: "online", mode: event.mode });
    for (const { frame } of unanswered.values()) socket.send(frame);
  }
  for (const listener of listeners) listener(event);
}

function settle({ id, result, error }) {
  const waiting = unanswered.get(id);
  unanswered.delete(id);
  if (error) waiting?.reject(new Refusal(error));
  else waiting?.resolve(result);
}

function lose(code) {
  hangUp();
  if (code === UNAUTHORIZED) return connection.patch({ status: "locked" });
  connection.patch({ status: "offline" });
  after(delay, connect);
  delay = Math.min(delay * 2, LONGEST_DELAY);
}

function hangUp() {
  clearTimeout(timer);
  if (socket) {
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close();
    socket = null;
  }
  for (const [id, { repeatable, reject }] of unanswered) {
    if (repeatable) continue;
    unanswered.delete(id);
    reject(unreachable());
  }
}

function after(milliseconds, action) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}
