// An MCP server's question: a form to fill in, or an address to visit.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Icon } from "../controls/Icon.js";
import { html } from "../html.js";
import { useTask } from "../state/tasks.js";
import { answer } from "../state/turns.js";
import { say, t } from "../text/i18n.js";
import { FormField } from "./FormField.js";

/**
 * @typedef {object} Asked
 * @property {string} approvalId
 * @property {string} detail
 * @property {import("./FormField.js").Question[]} questions
 * @property {{server: string, url: string | null}} form
 */

/** @param {{approval: Asked}} props */
export function Form({ approval }) {
  const { approvalId, detail, questions, form } = approval;
  const [refusal, setRefusal] = useState("");
  /** @param {Error & {words?: Parameters<typeof say>[0]}} error */
  const refused = (error) => setRefusal(error.words ? say(error.words) : error.message);
  const { run } = useTask(refused);
  const heading = t("{server} asks", { server: form.server });

  /** @param {object} fields */
  async function decide(fields) {
    await answer(approval, fields);
    // The pressed button is about to go. The next card takes the focus, but none of its buttons.
    const others = `.approval.open:not([data-id="${CSS.escape(approvalId)}"]), #message`;
    /** @type {HTMLElement | null} */ (document.querySelector(others))?.focus();
  }
  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    const filled = new FormData(/** @type {HTMLFormElement} */ (event.target));
    const given = questions.map(({ id }, index) => [id, filled.getAll(`field-${index}`)]);
    run(() => decide({ decision: "allow", answers: Object.fromEntries(given) }));
  }
  return html`
    <div
      class="approval open stack"
      role="group"
      aria-label=${heading}
      data-id=${approvalId}
      tabindex="-1"
    >
      <p class="approval-heading"><${Icon} name="shield" />${heading}</p>
      <p class="form-message">${detail}</p>
      ${form.url &&
      html`<p><a href=${form.url} target="_blank" rel="noopener noreferrer">${form.url}</a></p>`}
      <form class="stack" onSubmit=${submit}>
        ${questions.map(
          (question, index) => html`<${FormField} question=${question} name="field-${index}" />`,
        )}
        ${refusal && html`<p role="alert"><strong>${refusal}</strong></p>`}
        <div class="row">
          <${Button} look="primary" type="submit">
            ${questions.length > 0 ? t("Answer") : t("Accept")}
          <//>
          <${Button} look="outline" onClick=${() => decide({ decision: "deny" })}>
            ${t("Decline")}
          <//>
        </div>
      </form>
    </div>
  `;
}
