// How the next message will go: what the user chose, else how the chat has gone, else the habit.

import { patch } from "./api.js";
import { catalog, orDefault, others, providers, setup } from "./catalog.js";
import { Cell } from "./cell.js";
import { draft, draftOf, editDraft } from "./drafts.js";
import { lastAuthor } from "./fold.js";
import { route } from "./route.js";
import { changeSettings, settings } from "./settings.js";
import { onEvent } from "./socket.js";
import { thread } from "./thread.js";

/** `{provider, model, effort, compare, rival, worktree, project, access, plan, share}` */
export const choice = new Cell({});

export function followChoice() {
  for (const source of [draft, thread, settings, catalog, setup]) {
    source.follow(() => choice.patch(current()));
  }
  onEvent(({ type, chatId, turn }) => {
    if (type !== "turn.started" || turn.origin === "review") return;
    // Once a choice is met or overtaken by a failover, the composer follows the chat again.
    const met = turn.provider === draftOf(chatId).provider || turn.origin === "failover";
    if (met) editDraft(chatId, { provider: undefined });
  });
}

export function current() {
  const { chat, turns } = thread.value;
  const wanted = draft.value.provider ?? lastAuthor(turns) ?? settings.value.provider;
  const provider = orDefault(wanted);
  const { project = null, access } = chat ?? draft.value;
  const { compare, rival, worktree } = draft.value;
  return {
    provider,
    ...pickFor(provider),
    compare: Boolean(compare),
    rival: compare ? orDefault(rival, others(provider)) : null,
    worktree: Boolean(project && worktree && (compare || !chat)),
    project,
    access: project && (access ?? "ask"),
    plan: Boolean(project && draft.value.plan),
    share: Boolean((chat ?? settings.value).share),
  };
}

/** The model and effort with which this chat would use an engine. */
export function pickFor(provider) {
  const used = (turn) => turn.provider === provider && (turn.origin ?? "user") === "user";
  const pick =
    draft.value.picks?.[provider] ??
    thread.value.turns.findLast(used) ??
    settings.value.picks[provider];
  return { model: pick?.model ?? null, effort: pick?.effort ?? null };
}

/** The pick for every engine, which a failover or a compare then uses. */
export function picks() {
  const all = providers().map((provider) => [provider, pickFor(provider)]);
  // Where the page knows of no choice, the server may: it sees the turns that are not loaded.
  const known = ([provider, { model, effort }]) => model || effort || draft.value.picks?.[provider];
  return Object.fromEntries(all.filter(known));
}

export const choose = (fields) => editDraft(route.value.chatId, fields);

export function chooseEngine(provider) {
  choose({ provider, compare: false });
  changeSettings({ provider });
}

export function chooseModel(provider, pick) {
  choose({ picks: { ...draft.value.picks, [provider]: pick } });
  changeSettings({ picks: { ...settings.value.picks, [provider]: pick } });
}

/** For the open chat, which keeps it. A new chat starts with the browser's setting. */
export async function chooseShare(share) {
  const { chatId, chat } = thread.value;
  if (chat) await patch(`/chats/${chatId}`, { share });
}

/** `project` and `access` belong to the chat, and to the draft only until there is one. */
export async function chooseWorkplace(fields) {
  const { chatId, chat } = thread.value;
  if (chat) await patch(`/chats/${chatId}`, fields);
  else choose({ access: undefined, ...fields }); // Another folder starts at `ask` again.
}
