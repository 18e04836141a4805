// The side panel, which holds the event stream or the chat's whole change.

import { Button } from "../controls/Button.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { togglePanel } from "../state/overlays.js";
import { t } from "../text/i18n.js";
import { useCoverFocus } from "./cover.js";
import { EventStream } from "./EventStream.js";

const Change = onDemand("review/Change");

export function Panel({ name }) {
  const region = useCoverFocus(`open-${name}`);
  const [title, View] =
    name === "events" ? [t("Event stream"), EventStream] : [t("Changes"), Change];
  return html`
    <aside ref=${region} class="panel ${name}" aria-label=${title} tabindex="-1">
      <div class="header">
        <h2 class="grow">${title}</h2>
        <${Button} icon="close" label=${t("Close")} onClick=${() => togglePanel(name)} />
      </div>
      <div class="panel-body stack" tabindex="0"><${View} /></div>
    </aside>
  `;
}
