// One engine at a glance: who pays, or that something is wrong, and its allowances.

import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { allowances, NAMES, useEngine } from "../state/engines.js";
import { openDialog } from "../state/overlays.js";
import { t } from "../text/i18n.js";

const Allowance = onDemand("controls/Allowance");

export function EngineStatus({ provider }) {
  const engine = useEngine(provider);
  const windows = useCell(allowances)[provider] ?? [];
  return html`
    <button class="engine-status" data-engine=${provider} onClick=${() => openDialog("Engines")}>
      <span class="row">
        <span class="engine-name grow">${NAMES[provider]}</span>
        <span class=${engine?.problem ? "trouble" : "quiet"}>${standing(engine)}</span>
      </span>
      ${windows.map((allowance) => html`<${Allowance} allowance=${allowance} />`)}
    </button>
  `;
}

function standing(engine) {
  if (!engine) return t("Checking…");
  if (engine.simulated) return t("Simulated");
  if (engine.problem) {
    const known = { auth: t("Signed out"), engine_missing: t("Not installed") };
    return known[engine.problem.kind] ?? t("Not ready");
  }
  const payers = {
    subscription: t("Subscription"),
    api_key: t("API key"),
    provider: t("Other provider"),
  };
  return payers[engine.billing?.kind] ?? t("Ready");
}
