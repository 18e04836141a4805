// Makes a native session that holds this branch, and gives the command that resumes it.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Command } from "../controls/Command.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { NAMES, providers } from "../state/catalog.js";
import { here } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

export function HandBack() {
  const [session, setSession] = useState(null);
  const offer = (provider) => html`
    <${Button}
      look="primary"
      data-engine=${provider}
      onClick=${() => post(here("/handback"), { provider }).then(setSession)}
    >
      ${t("Hand back to {name}", { name: NAMES[provider] })}
    <//>
  `;
  return html`
    <${Dialog} title=${t("Hand back to a terminal")}>
      <p>${t("Either CLI can resume this whole branch, whichever engines took part in it.")}</p>
      <div class="row">${providers("sessions").map(offer)}</div>
      <div class="stack" role="status">
        ${session &&
        html`
          <${Command} text=${session.command} />
          <p class="quiet">${t("Turns that you add there can be brought back in here.")}</p>
        `}
      </div>
    <//>
  `;
}
