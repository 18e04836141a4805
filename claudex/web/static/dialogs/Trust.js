// Lists what trusting a folder would load, and gives or withdraws that trust.

import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get, post } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { closeDialog } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { baseName } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

export function Trust({ path }) {
  const project = useLoad(() => get("/project", { path }), []);
  const { config = [], requiredBy = [], fingerprint, trusted } = project.value ?? {};
  async function decide() {
    try {
      await post("/project/trust", { path, fingerprint, trusted: !trusted });
      closeDialog();
    } finally {
      project.reload(); // If the files changed while they were listed, list them as they are now.
    }
  }
  const footer =
    config.length + requiredBy.length > 0 &&
    html`
      <${Button} look="outline" autofocus onClick=${closeDialog}>${t("Cancel")}<//>
      <${Button} look="primary" onClick=${decide}>
        ${trusted ? t("Withdraw trust") : t("Trust this folder")}
      <//>
    `;
  const warnings = requiredBy.map((provider) => {
    const name = NAMES[provider];
    const why = t("{name} may run files in or above this folder that are not listed here.", { name });
    return html`<p>${why}</p>`;
  });
  const list = () =>
    config.length === 0
      ? !warnings.length &&
        html`<p>${t("This folder has no configuration, so there is nothing to trust.")}</p>`
      : html`
          <p>${t("These files can hold hooks, rules and MCP servers, which run as you:")}</p>
          <ul class="paths">${config.map((file) => html`<li>${file}</li>`)}</ul>
          ${config.some((file) => file.startsWith("../")) &&
          html`<p>${t("A file from outside this folder may also be sent to the model.")}</p>`}
          <p class="quiet">${t("If any of them changes, you will be asked again.")}</p>
        `;
  return html`
    <${Dialog} title=${t("Trust in {name}", { name: baseName(path) })} footer=${footer}>
      <${Loaded} from=${project}>${list}<//>
      ${warnings}
    <//>
  `;
}
