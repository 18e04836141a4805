// What each side of a race changed, side by side.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { DiffView } from "../review/DiffView.js";
import { get } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useLoad } from "../state/tasks.js";
import { here } from "../state/turns.js";
import { t } from "../text/i18n.js";

/**
 * @typedef {import("./Race.js").Side} Side
 * @typedef {{diff: string, next?: number}} Page
 * @param {{sides: Side[]}} props
 */
export function Diffs({ sides }) {
  return html`
    <${Dialog} wide title=${t("Both diffs")}>
      <div class="both-diffs">${sides.map((side) => html`<${Column} side=${side} />`)}</div>
    <//>
  `;
}

/** @param {{side: Side}} props */
function Column({ side: { turnId, provider } }) {
  /** @type {(offset?: number) => Promise<Page>} */
  const read = (offset) => get(here(`/turns/${turnId}/diff`), { offset });
  const first = useLoad(read, []);
  const [longer, setLonger] = useState(/** @type {Page | null} */ (null));
  /** @param {Page} page */
  function show(page) {
    const { diff, next } = longer ?? page;
    if (!diff) return html`<p class="quiet">${t("It changed nothing.")}</p>`;
    async function more() {
      const rest = await read(next);
      setLonger({ diff: diff + rest.diff, next: rest.next });
    }
    return html`
      <${DiffView} diff=${diff} />
      ${next && html`<${Button} look="outline" onClick=${more}>${t("Show more of this diff")}<//>`}
    `;
  }
  return html`
    <section class="stack" data-engine=${provider} aria-label=${NAMES[provider]}>
      <h3 class="engine-name">${NAMES[provider]}</h3>
      <${Loaded} from=${first}>${show}<//>
    </section>
  `;
}
