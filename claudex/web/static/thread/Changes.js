// The files that a turn changed, with the way to its diff and to Undo.

import { Button } from "../controls/Button.js";
import { Icon } from "../controls/Icon.js";
import { Tally } from "../controls/Tally.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { openDialog } from "../state/overlays.js";
import { here } from "../state/turns.js";
import { plural, t } from "../text/i18n.js";

export function Changes({ turn: { turnId, status, changes, project } }) {
  const { files, undone } = changes;
  // A turn that was imported, or is old, comes without the snapshots that its diff is read from.
  const kept = status !== "running" && changes.before !== "";
  const sum = (field) => files.reduce((total, file) => total + (file[field] ?? 0), 0);
  const count = plural(files.length, "{count} file changed", "{count} files changed");
  const view = () => openDialog("TurnDiff", { turnId });
  const undo = () => openDialog("UndoTurn", { turnId, project });
  const redo = () => post(here(`/turns/${turnId}/redo`));
  const tag = changes.left?.length ? t("Partly undone") : t("Undone");
  return html`
    <div class="changes card row">
      <${Icon} name="diff" />
      <span class="verb">${count}</span>
      <${Tally} added=${sum("added")} removed=${sum("removed")} />
      <span class="grow" />
      ${undone && html`<span class="tag">${tag}</span>`}
      ${kept && html`<${Button} onClick=${view}>${t("View diff")}<//>`}
      ${kept && !undone && html`<${Button} icon="undo" onClick=${undo}>${t("Undo")}<//>`}
      ${kept && undone && html`<${Button} onClick=${redo}>${t("Redo")}<//>`}
    </div>
  `;
}
