// The two engines of a compare or a race, and the model of each.

import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { asOption, NAMES, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice, choose, chooseModel, pickFor } from "../state/choice.js";
import { draft } from "../state/drafts.js";
import { useEngine } from "../state/engines.js";
import { t } from "../text/i18n.js";

export function Sides() {
  const { provider: first, rival: second } = useCell(choice);
  const known = new Map([[first, useEngine(first)], [second, useEngine(second)]]);
  useCell(draft, ({ picks }) => picks);
  if (!second) return null; // The compare has just been turned off.

  /** @type {(provider: string, label: string, onPick: (picked: string) => void) => unknown} */
  function side(provider, label, onPick) {
    const name = NAMES[provider];
    const { model } = pickFor(provider);
    /** @type {{id: string, name: string}[]} */
    const listed = known.get(provider)?.models ?? [];
    const models = new Map([["", t("{name}'s default", { name })]]);
    for (const each of listed) models.set(each.id, each.name);
    if (model && !models.has(model)) models.set(model, model);
    const options = providers().map(asOption);
    return html`
      ${options.length > 2 &&
      html`<${Select} label=${label} value=${provider} options=${options} onChange=${onPick} />`}
      <${Select}
        label=${t("{name}'s model", { name })}
        value=${model ?? ""}
        options=${[...models]}
        onChange=${(/** @type {string} */ id) => chooseModel(provider, { model: id || null })}
      />
    `;
  }
  // Picking the other side's engine swaps the two.
  return html`
    ${side(first, t("First engine"), (id) =>
      choose({ provider: id, rival: id === second ? first : second }),
    )}
    ${side(second, t("Second engine"), (id) =>
      choose({ provider: id === first ? second : first, rival: id }),
    )}
  `;
}
