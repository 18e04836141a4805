// At the top of a reply: the making of its worktree, with the set-up command's output.

import { Button } from "../controls/Button.js";
import { Fold } from "../controls/Fold.js";
import { Icon } from "../controls/Icon.js";
import { html } from "../html.js";
import { plural, t } from "../text/i18n.js";
import { Output } from "./Output.js";
import { open } from "./state.js";

/**
 * @typedef {{branch: string, step: string, copied: number, run?: import("./state.js").Run}} Progress
 * @param {{turn: {status: string, project: string, setup: Progress}}} props
 */
export function Setup({ turn: { status, project, setup } }) {
  const { branch, step, copied, run } = setup;
  const ready = step === "ready";
  const doing = { checkout: t("Checking out"), copy: t("Copying files") }[step] ?? t("Setting up");
  const standing = { running: doing, failed: t("Failed") }[status] ?? t("Stopped");
  const summary = html`
    <${Icon} name="branch" />
    <span class="verb">${t("Worktree")}</span>
    <code class="clip grow">${branch}</code>
    ${ready
      ? html`<${Icon} name="check" /><span class="unseen">${t("Done")}</span>`
      : html`<span class="standing">${standing}</span>`}
  `;
  const shown = Boolean(run) && !ready;
  return html`
    <${Fold}
      key=${shown}
      class="action card worktree-setup"
      data-status=${ready ? "done" : status}
      summary=${summary}
      startOpen=${shown}
    >
      ${run && html`<${Output} run=${run} />`}
      <div class="row">
        <span class="quiet grow">
          ${plural(copied, "{count} ignored file copied", "{count} ignored files copied")}
        </span>
        <${Button} onClick=${() => open("Recipe", { path: project })}>${t("Set-up")}<//>
      </div>
    <//>
  `;
}
