// The user's words within a reply, at the point where the engine took them.

import { html } from "../html.js";
import { t } from "../text/i18n.js";

/** @param {{message: string}} props */
export function Steer({ message }) {
  return html`
    <div class="prompt steer">
      <small class="quiet">${t("You, meanwhile")}</small>
      <div class="prompt-line"><p class="bubble" dir="auto">${message}</p></div>
    </div>
  `;
}
