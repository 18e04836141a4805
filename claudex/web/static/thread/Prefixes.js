// On a command's approval: allow it, and from now on every command that begins the same way.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Fold } from "../controls/Fold.js";
import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { t } from "../text/i18n.js";

/**
 * @param {object} props
 * @param {string[]} props.prefixes
 * @param {(decision: string, fields: object) => () => Promise<void>} props.decide
 */
export function Prefixes({ prefixes, decide }) {
  const [prefix, setPrefix] = useState(prefixes[0]);
  const summary = t("Stop asking for {prefix}", { prefix });
  return html`
    <${Fold} class="prefixes quiet" summary=${html`<span class="clip">${summary}</span>`}>
      <div class="row">
        <${Select}
          label=${t("Commands that begin with")}
          value=${prefix}
          options=${prefixes.map((each) => [each, each])}
          onChange=${setPrefix}
        />
        <${Button} look="outline" onClick=${decide("allowForChat", { prefix })}>
          ${t("In this chat")}
        <//>
        <${Button} look="outline" onClick=${decide("allowForProject", { prefix })}>
          ${t("In this project")}
        <//>
      </div>
    <//>
  `;
}
