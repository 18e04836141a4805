// Each engine's allowances and their resets, as its vendor gives them now.

import { Allowance } from "../controls/Allowance.js";
import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { allowances } from "../state/engines.js";
import { useLoad } from "../state/tasks.js";
import { t } from "../text/i18n.js";

/** @typedef {{provider: string, state: string, allowances: object[]}} Standing */

const refresh = (force = false) => post("/allowances/refresh", { force });

export function Standings() {
  const found = useLoad(refresh, [useCell(allowances)]);
  const askAgain = () => refresh(true).then(found.reload);
  /** @param {{engines: Standing[]}} answer */
  const list = ({ engines }) => html`<ul class="standings">${engines.map(standing)}</ul>`;
  return html`
    <div class="row">
      <h3 class="grow">${t("Allowances")}</h3>
      <${Button} icon="retry" label=${t("Check again")} onClick=${askAgain} />
    </div>
    <${Loaded} from=${found}>${list}<//>
  `;
}

/** @param {Standing} standing */
function standing({ provider, state, allowances: windows }) {
  const stale = windows.length
    ? t("As last reported. It could not be checked just now.")
    : t("Not reported yet");
  const note = { no_subscription: t("No subscription, so no allowance"), last_reported: stale };
  return html`
    <li class="stack" data-engine=${provider}>
      <span class="engine-name">${NAMES[provider]}</span>
      ${windows.map((allowance) => html`<${Allowance} allowance=${allowance} />`)}
      ${state in note && html`<small>${note[/** @type {keyof note} */ (state)]}</small>`}
    </li>
  `;
}
