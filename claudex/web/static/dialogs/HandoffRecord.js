// Exactly what an engine was told before one turn.

import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { NAMES } from "../state/engines.js";
import { useLoad } from "../state/tasks.js";
import { here } from "../state/turns.js";
import { describeCarried, describeForm, describeMethod } from "../text/handoff.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";
import { Exchanges } from "./Exchanges.js";
import { Summary } from "./Summary.js";

export function HandoffRecord({ turn: { turnId, provider } }) {
  const record = useLoad(() => get(here(`/turns/${turnId}/handoff`)), []);
  const show = ({ handoff, exchanges, summary }) => html`
    <p class="quiet">
      ${describeMethod(handoff)} · ${describeCarried(handoff)}${describeForm(handoff, exchanges)}
    </p>
    <${Exchanges} exchanges=${exchanges} />
    ${summary && html`<${Summary} summary=${summary} onEdited=${record.reload} />`}
  `;
  return html`
    <${Dialog} wide title=${t("What {name} was told", { name: NAMES[provider] })}>
      <${Loaded} from=${record}>${show}<//>
    <//>
  `;
}
