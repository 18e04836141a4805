// Tells Claudex how the next message will go, so that the engine has the chat before it is sent.

import { choice } from "./choice.js";
import { draft } from "./drafts.js";
import { command } from "./socket.js";
import { thread } from "./thread.js";

const RENEW_MS = 60_000; // An engine that waits too long is ended.

export function prepareAhead() {
  let told;
  function tell() {
    const { chatId, chat, turns, loaded } = thread.value;
    const { compare, rival, worktree, project, access, ...how } = choice.value;
    // Only reading a chat starts nothing: it takes a pick of engine, or a word.
    if (!how.provider) return; // The engines are not known yet.
    if (!loaded || compare || worktree || chat?.busy) return;
    if (!(draft.value.provider || draft.value.text)) return;
    const fields = { chatId, ...how, ...(chat ? {} : { project, access }) };
    const now = JSON.stringify([fields, access, turns.at(-1)?.turnId, (Date.now() / RENEW_MS) | 0]);
    if (now !== told) command("prepare", fields).catch(() => {}); // The send will say why.
    told = now;
  }
  // After every cell has settled, since opening a chat changes them one by one.
  for (const source of [draft, choice, thread]) source.subscribe(() => queueMicrotask(tell));
}
