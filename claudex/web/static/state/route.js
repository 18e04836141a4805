// What is open, in step with the address bar: a chat, which at `/` is yet to begin, or builds.

import { Cell } from "./cell.js";
import { keep, recall } from "./storage.js";

// A new chat has its id before its first message, and keeps it through a reload, so that a send
// which is repeated goes to the same chat.
let freshId = recall("fresh", "sessionStorage") ?? mintFreshId();

export const route = new Cell(fromAddress());

addEventListener("popstate", () => route.patch(fromAddress()));

export const isFresh = (chatId) => chatId === freshId;
export const pathOf = (chatId) => (chatId ? `/chat/${chatId}` : "/");

/** Opens a chat, or a new one for `null`. */
export const openChat = (chatId, options) => go(pathOf(chatId), options);

export function go(path, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", path);
  else if (location.pathname !== path) history.pushState(null, "", path);
  route.patch(fromAddress());
}

/** For a link's click: opens it in this page, unless another tab or window was asked for. */
export function followLink(event) {
  if (event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(event.currentTarget.pathname);
}

/** The new chat has begun: it gets its own address, and `/` gets another id. */
export function retireFreshId() {
  const begun = freshId;
  freshId = mintFreshId();
  if (route.value.chatId === begun && !route.value.builds) openChat(begun, { replace: true });
}

function mintFreshId() {
  const id = crypto.randomUUID().replaceAll("-", "").slice(0, 16);
  keep("fresh", id, "sessionStorage");
  return id;
}

function fromAddress() {
  const [, section, id] = location.pathname.split("/");
  const builds = section === "builds" || section === "build";
  const fresh = section !== "chat";
  return { chatId: fresh ? freshId : id, fresh, builds, buildId: builds ? id : undefined, section };
}
