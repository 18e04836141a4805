// Offers trust where a folder has configuration of its own, and again when that changes.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { dialog, openDialog } from "../state/overlays.js";
import { keep, recall } from "../state/storage.js";
import { useLoad } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { projectOf } from "../text/format.js";
import { explain, t } from "../text/i18n.js";

export function TrustOffer({ path, visit, provider, access }) {
  // A turn can write configuration, and so can the user, in another window or in a dialog.
  const busy = useCell(thread, ({ chat }) => chat?.busy);
  const occasions = [busy, visit, useCell(dialog, Boolean)];
  const { value: project, error } = useLoad(() => get("/project", { path }), occasions);
  const key = `declined.${projectOf(thread.value.chat ?? { project: path })}`;
  const [declined, setDeclined] = useState(() => recall(key));
  // A worktree that has gone has a note of its own.
  if (error && error.words?.kind !== "offline" && !thread.value.chat?.worktree) {
    return html`<${Callout} tone="warning" text=${explain(error)} />`;
  }
  const review = html`
    <${Button} look="outline" onClick=${() => openDialog("Trust", { path })}>${t("Review")}<//>
  `;
  if (project?.requiredBy.includes(provider) && !project.trusted) {
    const why = t("{name} works in this folder only once you trust it.", { name: NAMES[provider] });
    return html`<${Callout} tone="warning" icon="shield" text=${why}>${review}<//>`;
  }
  if (!project || access === "read" || declined === project.fingerprint) return null;
  const broken = (file) => {
    const why = t("{file} is not valid, so its deny rules do not apply.", { file });
    return html`<${Callout} tone="warning" icon="shield" text=${why} />`;
  };
  const damage = project.damaged.map(broken);
  if (project.trusted || (project.checkable && project.config.length === 0)) return damage;

  function decline() {
    keep(key, project.fingerprint);
    setDeclined(project.fingerprint);
  }
  if (!project.checkable) {
    const why = t("This folder's configuration is too large to check, so it cannot be trusted.");
    return html`
      <${Callout} tone="warning" icon="shield" text=${why}>
        <${Button} onClick=${decline}>${t("Not now")}<//>
      <//>
    `;
  }
  const text = project.changed
    ? t("This folder's configuration has changed since you trusted it, so it is not loaded.")
    : t("This folder has configuration of its own, which is not loaded until you trust it.");
  return html`
    ${damage}
    <${Callout} tone=${project.changed ? "warning" : "info"} icon="shield" text=${text}>
      ${review}
      <${Button} onClick=${decline}>${t("Not now")}<//>
    <//>
  `;
}
