// One use of a tool, as a line that opens to its output or its diff.

import { Diff } from "../controls/Diff.js";
import { Fold } from "../controls/Fold.js";
import { Icon } from "../controls/Icon.js";
import { html, memo } from "../html.js";
import { within } from "../text/format.js";
import { t } from "../text/i18n.js";

export const Action = memo(({ action, project, asking }) => {
  const { kind, title, status, output, diff } = action;
  const kinds = {
    command: t("Run"),
    read: t("Read"),
    edit: t("Change"),
    search: t("Find"),
    agent: t("Sub-agent"),
  };
  const summary = html`
    <${Icon} name=${kind} />
    <span class="verb">${kinds[kind] ?? t("Tool")}</span>
    <code class="clip grow">${within(project, title)}</code>
    ${status === "done" && !action.exitCode
      ? html`<${Icon} name="check" /><span class="unseen">${t("Done")}</span>`
      : html`<span class="standing">${asking ? t("Awaiting approval") : standing(action)}</span>`}
  `;
  return html`
    <${Fold} class="action card" data-status=${status} summary=${summary}>
      ${(output || !diff) &&
      html`<pre class="output" tabindex="0"><b>${title}</b>${output && `\n${output}`}</pre>`}
      ${diff && html`<${Diff} diff=${diff} />`}
    <//>
  `;
});

function standing({ status, exitCode }) {
  if (exitCode) return t("Exit {code}", { code: exitCode });
  const words = {
    running: t("Running"),
    failed: t("Failed"),
    denied: t("Denied"),
    background: t("In the background"),
    stopped: t("Stopped"),
  };
  return words[status] ?? t("Outcome unknown");
}
