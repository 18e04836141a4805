// In the sidebar, once there are many engines: the one in use, and the way to the rest.

import "./phrases.js";
import { html } from "../html.js";
import { EngineStatus } from "../shell/EngineStatus.js";
import { providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { openDialog } from "../state/overlays.js";
import { t } from "../text/i18n.js";

export function Statuses() {
  const { provider } = useCell(choice);
  return html`
    <${EngineStatus} provider=${provider} />
    <button class="engine-status quiet" onClick=${() => openDialog("Engines")}>
      ${t("All {count} engines", { count: providers().length })}
    </button>
  `;
}
