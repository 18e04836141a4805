// A build's name, engine, model and failover.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Select } from "../controls/Select.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { patch } from "../state/api.js";
import { asOption, providers } from "../state/catalog.js";
import { useEngine } from "../state/engines.js";
import { closeDialog } from "../state/overlays.js";
import { t } from "../text/i18n.js";
import { pathOf } from "./state.js";

export function BuildSettings({ build }) {
  const [changes, setChanges] = useState({});
  const change = (fields) => setChanges({ ...changes, ...fields });
  const { name, provider, model, failover } = { ...build, ...changes };
  const builders = [...new Set([...providers("sandbox"), build.provider])];
  const listed = useEngine(provider)?.models ?? [];
  const models = new Map([["", t("Default model")], ...listed.map(({ id, name }) => [id, name])]);
  if (model && !models.has(model)) models.set(model, model);
  const menu = (label, value, options, onChange) => html`
    <div class="setting">
      <span class="grow">${label}</span>
      <${Select} label=${label} value=${value} options=${options} onChange=${onChange} />
    </div>
  `;
  const rename = ({ target }) => change({ name: target.value });
  const save = () => patch(pathOf(build), changes).then(closeDialog);
  const footer = html`
    <span class="quiet grow">${t("A change of engine holds from the next run.")}</span>
    <${Button} look="primary" onClick=${save}>${t("Save")}<//>
  `;
  return html`
    <${Dialog} title=${t("Name and engine")} footer=${footer}>
      <label class="setting">
        <span>${t("Name")}</span>
        <input class="grow" value=${name} onInput=${rename} />
      </label>
      ${menu(t("Engine"), provider, builders.map(asOption), (id) =>
        change({ provider: id, model: null }),
      )}
      ${menu(t("Model"), model ?? "", [...models], (id) => change({ model: id || null }))}
      <label class="setting">
        <span class="grow">${t("Fail over automatically")}</span>
        <input
          type="checkbox"
          role="switch"
          checked=${failover}
          onChange=${({ target }) => change({ failover: target.checked })}
        />
      </label>
    <//>
  `;
}
