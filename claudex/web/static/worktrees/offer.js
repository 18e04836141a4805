// After a chat is archived or deleted, the offer to remove its worktrees.

import { get } from "../state/api.js";

/** @type {(chatId: string, why: string) => Promise<void>} */
export async function offerRemoval(chatId, why) {
  /** @type {{worktrees: import("./state.js").Worktree[]}} */
  const { worktrees } = await get("/worktrees", { chatId });
  if (worktrees.every(({ state }) => state === "removed")) return;
  const { open } = await import("./state.js");
  await open("Worktrees", { chatId, offer: why });
}
