// What an engine would be told if it took the next turn, with the offer to summarise first.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { get, post } from "../state/api.js";
import { after, asOption, NAMES, providers } from "../state/catalog.js";
import { choice, pickFor } from "../state/choice.js";
import { lastAuthor } from "../state/fold.js";
import { useLoad } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { here } from "../state/turns.js";
import { compact } from "../text/format.js";
import { describeCarried, describeForm } from "../text/handoff.js";
import { t } from "../text/i18n.js";
import { Lacks } from "../thread/Lacks.js";
import { Dialog } from "./Dialog.js";
import { Exchanges } from "./Exchanges.js";
import { Summary } from "./Summary.js";

export function HandoffPreview() {
  const last = lastAuthor(thread.value.turns);
  const chosen = choice.value.provider;
  const [provider, setProvider] = useState(chosen === last ? after(last) : chosen);
  const target = { provider, model: pickFor(provider).model };
  const name = NAMES[provider];
  const preview = useLoad(() => get(here("/handoff"), target), [provider]);
  const summarise = () => post(here("/summaries"), target).then(preview.reload);
  const tooLong = t("Too long to carry whole. {name} will first summarise the marked turns.", {
    name,
  });
  const resent = t("If you continue with {name}, the refused prompt is sent again, not left out.", {
    name,
  });
  const show = ({ handoff, exchanges, tokens, budget, needsSummary, summary, resends, lacks }) => {
    const size = { tokens: compact(tokens), budget: compact(budget) };
    return html`
      <p class="quiet">
        ${describeCarried(handoff)}${describeForm(handoff, exchanges)}
        ${" · "}${t("about {tokens} tokens, of {budget} allowed", size)}
      </p>
      ${resends !== null && html`<${Callout} text=${resent} detail=${resends.slice(0, 200)} />`}
      ${lacks.length > 0 && html`<${Lacks} parts=${lacks} onShared=${preview.reload} />`}
      ${needsSummary &&
      html`
        <${Callout} tone="warning" text=${tooLong}>
          <${Button} look="outline" onClick=${summarise}>${t("Summarise now")}<//>
        <//>
      `}
      ${summary && html`<${Summary} summary=${summary} onEdited=${preview.reload} />`}
      <${Exchanges} exchanges=${exchanges} />
    `;
  };
  const engines = providers().map(asOption);
  const footer = html`
    <${Select} label=${t("Engine")} value=${provider} options=${engines} onChange=${setProvider} />
  `;
  return html`
    <${Dialog} wide title=${t("What {name} would be told", { name })} footer=${footer}>
      <${Loaded} from=${preview}>${show}<//>
    <//>
  `;
}
