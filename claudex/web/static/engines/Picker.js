// The choice of engine as a menu, once there are too many for a row.

import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { asOption, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice, choose, chooseEngine } from "../state/choice.js";
import { t } from "../text/i18n.js";

export function Picker() {
  const { provider, compare } = useCell(choice);
  return html`
    <div class="segments">
      ${!compare &&
      html`
        <${Select}
          label=${t("Engine")}
          value=${provider}
          options=${providers().map(asOption)}
          onChange=${chooseEngine}
        />
      `}
      <label data-engine="both">
        <input type="checkbox" checked=${compare} onChange=${() => choose({ compare: !compare })} />
        <span>${t("Compare")}</span>
      </label>
    </div>
  `;
}
