// Above the composer of a chat in a worktree: that the worktree has gone, or else its children.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { t } from "../text/i18n.js";
import { pathOf, useWorktrees } from "./state.js";

/**
 * @typedef {{chatId: string, busy: boolean, worktree: {worktreeId: string}}} Chat
 * @param {{chat: Chat, visit: number, children: import("preact").ComponentChildren}} props
 */
export function Standing({ chat, visit, children }) {
  const { value } = useWorktrees(chat.chatId, [chat.busy, visit]);
  const own = value?.find(({ worktreeId }) => worktreeId === chat.worktree.worktreeId);
  if (!own || own.state === "making") return null;
  if (own.state === "ready") return children;
  const text =
    own.state === "missing"
      ? t("This chat's worktree is no longer at {folder}.", own)
      : t("This chat's worktree was removed.");
  return html`
    <${Callout} tone="warning" icon="branch" text=${text}>
      <${Button} look="outline" onClick=${() => post(`${pathOf(own)}/restore`)}>${t("Restore")}<//>
    <//>
  `;
}
