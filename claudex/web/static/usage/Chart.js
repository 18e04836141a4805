// A bar for each day, in the engines' colours. The table by day has the same figures in words.

import { useState } from "preact/hooks";
import { html } from "../html.js";
import { NAMES } from "../state/catalog.js";
import { t } from "../text/i18n.js";
import { dayName } from "./report.js";

/** @import {Measure, OfDay, OfEngine, Report} from "./report.js" */

/** @param {{report: Report, measure: Measure}} props */
export function Chart({ report: { byDay, byEngine }, measure }) {
  const [pointed, point] = useState(/** @type {string | null} */ (null));
  const shown = byDay.find(({ day }) => day === pointed);
  const peak = Math.max(...byDay.map(measure.of));
  const providers = byEngine.filter(measure.of).map(({ provider }) => provider);
  /** @type {(engines: OfEngine[], provider: string) => number} */
  const amount = (engines, provider) => {
    const totals = engines.find((each) => each.provider === provider);
    return totals ? measure.of(totals) : 0;
  };
  /** @param {OfDay} day */
  const bar = ({ day, engines }) => html`
    <div class="day" data-pointed=${day === pointed} onPointerEnter=${() => point(day)}>
      ${providers.map((provider) => {
        const share = amount(engines, provider) / peak;
        return share > 0 && html`<i data-engine=${provider} style=${{ height: `${share * 100}%` }} />`;
      })}
    </div>
  `;
  /** @param {string} provider */
  const key = (provider) => html`
    <span data-engine=${provider}>
      <i />${NAMES[provider]} ${measure.write(amount(shown?.engines ?? byEngine, provider))}
    </span>
  `;
  /** @param {PointerEvent} event A finger leaves as it lifts, so its day stays. */
  const leave = (event) => event.pointerType === "mouse" && point(null);
  const label = t("{measure} by day, at most {peak}", {
    measure: measure.name,
    peak: measure.write(peak),
  });
  const ends = [byDay[0], byDay[byDay.length - 1]];
  return html`
    <figure class="chart">
      <figcaption class="row">
        <strong class="grow">${shown ? dayName(shown.day) : t("In all")}</strong>
        ${providers.map(key)}
      </figcaption>
      <small aria-hidden="true">${measure.write(peak)}</small>
      <div class="days" role="img" aria-label=${label} onPointerLeave=${leave}>
        ${byDay.map(bar)}
      </div>
      <div class="axis">${ends.map(({ day }) => html`<small>${dayName(day)}</small>`)}</div>
    </figure>
  `;
}
