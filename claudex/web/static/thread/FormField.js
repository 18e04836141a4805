// One field of an MCP server's form, as the control that its type calls for.

import { useId } from "preact/hooks";
import { html } from "../html.js";
import { t } from "../text/i18n.js";

/**
 * @typedef {object} Field
 * @property {"string" | "number" | "integer" | "boolean" | "array"} type
 * @property {boolean} required
 * @property {string} description
 * @property {string[]} labels
 * @property {string[]} default
 * @property {number | null} minimum
 * @property {number | null} maximum
 * @property {string | null} format
 * @typedef {{id: string, text: string, options: string[], field: Field}} Question
 */

const TYPES = new Map([
  ["date", "date"],
  ["email", "email"],
  ["uri", "url"],
]);

/** @param {{question: Question, name: string}} props */
export function FormField({ question: { text, options, field }, name }) {
  const id = useId();
  const title = html`${text}${!field.required && html` <small>${t("Optional")}</small>`}`;
  const note = field.description && html`<small id="${id}-note">${field.description}</small>`;
  const described = { "aria-describedby": note ? `${id}-note` : null };
  const labels = field.type === "boolean" ? [t("Yes"), t("No")] : field.labels;
  /** @type {(value: string, index: number) => unknown} */
  const box = (value, index) => {
    const checked = field.default.includes(value);
    return html`
      <label class="choice">
        <input type="checkbox" name=${name} value=${value} defaultChecked=${checked} />
        <span>${labels[index]}</span>
      </label>
    `;
  };
  /** @type {(value: string, index: number) => unknown} */
  const option = (value, index) => html`
    <option value=${value} defaultSelected=${field.default.includes(value)}>${labels[index]}</option>
  `;
  if (field.type === "array") {
    return html`
      <fieldset class="question" ...${described}>
        <legend>${title}</legend>
        ${note}${options.map(box)}
      </fieldset>
    `;
  }
  const common = { id, name, required: field.required, ...described };
  return html`
    <div class="question">
      <label for=${id}>${title}</label>
      ${note}
      ${options.length > 0
        ? html`<select ...${common}><option value="" />${options.map(option)}</select>`
        : html`<input ...${common} ...${limits(field)} defaultValue=${field.default[0]} />`}
    </div>
  `;
}

/** @param {Field} field The browser checks what it can, and the server checks all of it. */
function limits({ type, format, minimum, maximum }) {
  if (type !== "string") {
    return { type: "number", step: type === "integer" ? 1 : "any", min: minimum, max: maximum };
  }
  const example = format === "date-time" ? "2030-01-31T09:00:00Z" : null;
  return { type: TYPES.get(format ?? "") ?? "text", placeholder: example, autocomplete: "off" };
}
