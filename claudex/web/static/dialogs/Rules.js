// Lists the command prefixes that run here without asking, and removes them.

import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get, remove } from "../state/api.js";
import { useLoad } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

/** @typedef {{ruleId: string, prefix: string, chatId: string | null}} Rule */

/** @param {{project: string}} props */
export function Rules({ project }) {
  const { chat, chatId } = thread.value;
  const listed = useLoad(() => get("/rules", chat ? { chatId } : { project }), []);
  /** @param {Rule} rule */
  async function drop({ ruleId }) {
    await remove(`/rules/${ruleId}`).finally(listed.reload);
    // The pressed button is about to go.
    /** @type {HTMLElement | null} */ (document.querySelector(".dialog-body"))?.focus();
  }
  /** @param {Rule} rule */
  const row = (rule) => html`
    <li key=${rule.ruleId} class="row">
      <code class="clip grow" title=${rule.prefix}>${rule.prefix}</code>
      <span class="tag">${rule.chatId ? t("In this chat") : t("In this project")}</span>
      <${Button}
        icon="trash"
        label=${t("Ask again for {prefix}", { prefix: rule.prefix })}
        onClick=${() => drop(rule)}
      />
    </li>
  `;
  /** @param {{rules: Rule[]}} answer */
  const list = ({ rules }) =>
    rules.length === 0
      ? html`<p>${t("None yet. When an engine asks to run a command, you can add one there.")}</p>`
      : html`<ul>${rules.map(row)}</ul>`;
  return html`
    <${Dialog} title=${t("Allowed commands")}>
      <${Loaded} from=${listed}>${list}<//>
      <p class="quiet">
        ${t("They run unasked on any engine. A redirection or a substitution still asks.")}
      </p>
    <//>
  `;
}
