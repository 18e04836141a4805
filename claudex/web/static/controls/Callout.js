// A remark that stands out from what is around it, with its ways forward as children.

import { html } from "../html.js";
import { t } from "../text/i18n.js";
import { Icon } from "./Icon.js";
import { Sentence } from "./Sentence.js";

/**
 * `tone` is `info`, `warning` or `error`. `detail` is someone else's words, shown as they are, and
 * `folded` is the same, shown on demand.
 */
export function Callout({ tone = "info", icon, text, note, detail, folded, children, ...rest }) {
  return html`
    <div class="callout ${tone}" ...${rest}>
      <${Icon} name=${icon ?? (tone === "info" ? "info" : "alert")} />
      <div class="callout-words">
        <p><${Sentence} text=${text} /></p>
        ${note && html`<p><strong>${note}</strong></p>`}
        ${detail && html`<p class="callout-detail">${detail}</p>`}
        ${folded &&
        html`<details><summary>${t("Details")}</summary><p class="callout-detail">${folded}</p></details>`}
      </div>
      <div class="row">${children}</div>
    </div>
  `;
}
