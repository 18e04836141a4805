// Which engines take over from each other, and in what order.

import "./phrases.js";
import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { loadCatalog, NAMES, providers, setup } from "../state/catalog.js";
import { openDialog } from "../state/overlays.js";
import { t } from "../text/i18n.js";

export function FailoverOrder() {
  const [listed, setListed] = useState(/** @type {string[]} */ (setup.value.failover));
  const [rows, setRows] = useState([...new Set([...listed, ...providers()])]);
  async function save() {
    await post("/failover", { order: rows.filter((id) => listed.includes(id)) });
    await loadCatalog();
    await openDialog("Engines");
  }
  /** @type {(id: string, at: number) => unknown} */
  function row(id, at) {
    const on = listed.includes(id);
    const toggle = () => setListed(on ? listed.filter((each) => each !== id) : [...listed, id]);
    const raise = () => {
      const rest = rows.filter((each) => each !== id);
      if (at > 0) setRows([...rest.slice(0, at - 1), id, ...rest.slice(at - 1)]);
    };
    return html`
      <div key=${id} class="setting" data-engine=${id}>
        <label class="engine-name grow" for="listed-${id}">${NAMES[id]}</label>
        <${Button} icon="up" label=${t("Move {name} up", { name: NAMES[id] })} onClick=${raise} />
        <input id="listed-${id}" type="checkbox" role="switch" checked=${on} onChange=${toggle} />
      </div>
    `;
  }
  const footer = html`<${Button} look="primary" onClick=${save}>${t("Save")}<//>`;
  return html`
    <${Dialog} title=${t("Failover order")} footer=${footer}>
      <p class="quiet">
        ${t("A turn whose allowance runs out goes to the next of these. One that is off neither takes over nor is taken over from.")}
      </p>
      ${rows.map(row)}
    <//>
  `;
}
