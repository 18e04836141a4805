// Under the composer: the choice of a worktree or a race, or else the chat's own branch.

import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { choice, choose } from "../state/choice.js";
import { thread } from "../state/thread.js";
import { t } from "../text/i18n.js";
import { open } from "./state.js";

export function Choice() {
  const { compare, worktree } = useCell(choice);
  const chat = useCell(thread, (state) => state.chat);
  if (compare || !chat) {
    const [name, hint] = compare
      ? [t("Race"), t("Let both do the task, each in a worktree of its own")]
      : [t("Worktree"), t("Work on a new branch, away from your checkout")];
    const toggle = () => choose({ worktree: !worktree });
    return html`
      <${Button} icon="branch" title=${hint} aria-pressed=${worktree} onClick=${toggle}>${name}<//>
    `;
  }
  if (!chat.worktree) return null;
  const show = () => open("Worktrees", { chatId: chat.chatId });
  return html`
    <${Button} icon="branch" title=${chat.worktree.folder} onClick=${show}>
      ${chat.undecided ? t("Worktrees") : chat.worktree.branch}
    <//>
  `;
}
