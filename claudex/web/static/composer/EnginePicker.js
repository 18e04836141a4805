// The choice of engine, or of both, and of a model and effort from that engine's own list.

import { Select } from "../controls/Select.js";
import { onDemand } from "../demand.js";
import { html, memo } from "../html.js";
import { crowded, NAMES, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice, choose, chooseEngine, chooseModel } from "../state/choice.js";
import { useEngine } from "../state/engines.js";
import { t } from "../text/i18n.js";

const Picker = onDemand("engines/Picker");
const Sides = onDemand("composer/Sides");

export const EnginePicker = memo(() => {
  const { provider, model, effort, compare } = useCell(choice);
  const { models = [], defaultModel } = useEngine(provider) ?? {};
  const find = (id) => models.find((listed) => listed.id === (id ?? defaultModel));
  const effortsOf = (id) => find(id)?.efforts ?? [];

  function changeModel(value) {
    const id = value || null;
    chooseModel(provider, { model: id, effort: effortsOf(id).includes(effort) ? effort : null });
  }
  const segment = (id, text, checked, onChange) => html`
    <label data-engine=${id}>
      <input type="radio" name="engine" checked=${checked} onChange=${onChange} />
      <span>${text}</span>
    </label>
  `;
  const engine = (id) =>
    segment(id, NAMES[id], !compare && id === provider, () => chooseEngine(id));
  const modelOptions = withChosen(model, models.map(({ id, name }) => [id, name]));
  const effortOptions = withChosen(effort, effortsOf(model).map((name) => [name, name]));
  return html`
    ${crowded()
      ? html`<${Picker} />`
      : html`
          <div class="segments" role="radiogroup" aria-label=${t("Engine")}>
            ${providers().map(engine)}
            ${segment("both", t("Compare"), compare, () => choose({ compare: true }))}
          </div>
        `}
    <span class="picks">
      ${compare && html`<${Sides} />`}
      ${!compare &&
      html`
        <${Select}
          label=${t("Model")}
          value=${model ?? ""}
          options=${[["", t("Default model")], ...modelOptions]}
          onChange=${changeModel}
        />
      `}
      ${!compare &&
      effortOptions.length > 0 &&
      html`
        <${Select}
          label=${t("Effort")}
          value=${effort ?? ""}
          options=${[["", t("Default effort")], ...effortOptions]}
          onChange=${(value) => chooseModel(provider, { model, effort: value || null })}
        />
      `}
    </span>
  `;
});

/** What will be sent is always shown, even if the engine does not list it. */
function withChosen(chosen, options) {
  const listed = !chosen || options.some(([id]) => id === chosen);
  return listed ? options : [...options, [chosen, chosen]];
}
