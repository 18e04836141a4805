// The last run of the check command in a worktree: its verdict, which opens to its output.

import { Fold } from "../controls/Fold.js";
import { html } from "../html.js";
import { t } from "../text/i18n.js";
import { Output } from "./Output.js";

/** @param {{run: import("./state.js").Run}} props */
export function Check({ run }) {
  /** @type {Record<string, string>} */
  const verdicts = {
    running: t("Running"),
    passed: t("Passed"),
    failed: run.exitCode ? t("Failed with exit {code}", { code: run.exitCode }) : t("Failed"),
  };
  return html`
    <${Fold} class="check" data-status=${run.status} summary=${verdicts[run.status] ?? t("Stopped")}>
      <${Output} run=${run} />
    <//>
  `;
}
