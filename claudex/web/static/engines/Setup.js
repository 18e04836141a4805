// In the list of engines: the mistakes in engines.toml, and the ways to change it.

import "./phrases.js";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { fetchComponent } from "../demand.js";
import { html } from "../html.js";
import { remove } from "../state/api.js";
import { loadCatalog, NAMES, setup } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { dialog, openDialog } from "../state/overlays.js";
import { say, t } from "../text/i18n.js";

/** @param {string} name Of a dialog in this folder. */
const open = async (name) => dialog.set({ View: await fetchComponent(`engines/${name}`) });

export function Setup() {
  /** @type {{failover: string[], problems: Parameters<typeof say>[0][]}} */
  const { failover, problems } = useCell(setup);
  const order = failover.length > 1 ? failover.map((id) => NAMES[id]).join(" → ") : t("None");
  return html`
    ${problems.map((words) => html`<${Callout} tone="warning" text=${say(words)} />`)}
    <div class="setting">
      <span class="grow">${t("Failover order")}<small class="quiet">${order}</small></span>
      <${Button} look="outline" onClick=${() => open("FailoverOrder")}>${t("Change")}<//>
    </div>
  `;
}

export const AddButton = () =>
  html`<${Button} icon="plus" onClick=${() => open("AddEngine")}>${t("Add an engine")}<//>`;

/** @param {{provider: string}} props */
export function RemoveButton({ provider }) {
  const title = t("Remove {name}", { name: NAMES[provider] });
  const ask = () =>
    openDialog("Confirm", {
      title,
      text: t("Its entry leaves engines.toml, with its variables. Its chats and its sign-in stay."),
      action: t("Remove"),
      onConfirm: () => remove(`/engines/${provider}`).then(loadCatalog),
    });
  return html`<${Button} icon="trash" label=${title} onClick=${ask} />`;
}
