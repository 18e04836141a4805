// A chat's worktrees, or all of them. With an `offer`, only those that can now be removed.

import { useEffect } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { closeDialog } from "../state/overlays.js";
import { t } from "../text/i18n.js";
import { Entry } from "./Entry.js";
import { open, useWorktrees } from "./state.js";

/**
 * @typedef {import("./state.js").Worktree} Worktree
 * @param {{chatId?: string, offer?: string, only?: string}} props
 */
export function Worktrees({ chatId, offer, only }) {
  const found = useWorktrees(chatId);
  const wanted = (/** @type {Worktree} */ { worktreeId, state }) =>
    !offer || (state !== "removed" && (only ?? worktreeId) === worktreeId);
  const listed = found.value?.filter(wanted);
  const settled = Boolean(offer) && listed?.length === 0;
  useEffect(() => {
    if (settled) closeDialog();
  }, [settled]);

  const entry = (/** @type {Worktree} */ worktree) =>
    html`<${Entry} key=${worktree.worktreeId} worktree=${worktree} titled=${!chatId} />`;
  const none = html`<p class="quiet">${t("There are no worktrees.")}</p>`;
  const footer = offer
    ? html`<${Button} look="outline" autofocus onClick=${closeDialog}>${t("Keep for now")}<//>`
    : chatId && html`<${Button} onClick=${() => open("Worktrees", {})}>${t("All worktrees")}<//>`;
  return html`
    <${Dialog} title=${offer ? t("Remove the worktree?") : t("Worktrees")} footer=${footer}>
      ${offer && html`<p>${offer}</p>`}
      <${Loaded} from=${found}>${() => (listed?.length ? listed.map(entry) : none)}<//>
    <//>
  `;
}
