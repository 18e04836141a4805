// What was spent in a period: the chart, and a table by engine, model, project or day.

import { useState } from "preact/hooks";
import { Loaded } from "../controls/Loaded.js";
import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useLoad } from "../state/tasks.js";
import { baseName, compact, duration } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Chart } from "./Chart.js";
import { dayName, measuresOf } from "./report.js";

/** @import {Measure, Report, Totals} from "./report.js" */
/** @typedef {{name: string, detail?: string | null, totals: Totals}} Row */

const PERIODS = [7, 30, 90];

export function Spending() {
  const [days, setDays] = useState("30");
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  const found = useLoad(() => get("/usage", { days, timeZone }), [days]);
  const periods = PERIODS.map((count) => [String(count), duration(count * 86_400)]);
  /** @param {Report} report */
  const figures = (report) => html`<${Figures} report=${report} />`;
  return html`
    <div class="row spending">
      <h3 class="grow">${t("Where it went")}</h3>
      <${Select} label=${t("Period")} value=${days} options=${periods} onChange=${setDays} />
    </div>
    <${Loaded} from=${found}>${figures}<//>
  `;
}

/** @param {{report: Report}} props */
function Figures({ report }) {
  const [measureId, setMeasure] = useState("");
  const [grouping, setGrouping] = useState(/** @type {keyof ReturnType<groupsOf>} */ ("engine"));
  const measures = measuresOf(report.total);
  const measure = measures.find(({ id }) => id === measureId) ?? measures[0];
  if (!measure) return html`<p class="quiet">${t("Nothing was used in this period.")}</p>`;
  const groups = groupsOf(report);
  const groupings = Object.entries(groups).map(([id, { name }]) => [id, name]);
  /** @param {Measure} each */
  const option = ({ id, name }) => html`
    <label>
      <input type="radio" name="measure" checked=${id === measure.id} onChange=${() => setMeasure(id)} />
      ${name}
    </label>
  `;
  return html`
    <div class="row">
      <div class="segments" role="radiogroup" aria-label=${t("Chart")}>${measures.map(option)}</div>
    </div>
    <${Chart} report=${report} measure=${measure} />
    <table class="spent">
      <thead>
        <tr>
          <th scope="col">
            <${Select}
              label=${t("Group by")}
              value=${grouping}
              options=${groupings}
              onChange=${setGrouping}
            />
          </th>
          ${measures.map(({ name }) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>${groups[grouping].rows.map((row) => line(row, measures))}</tbody>
      <tfoot>${line({ name: t("In all"), totals: report.total }, measures)}</tfoot>
    </table>
    <div class="notes quiet">
      ${report.total.inputTokens > 0 && html`<p>${tokensInWords(report.total)}</p>`}
      ${measures.map(({ note }) => note && html`<p>${note}</p>`)}
    </div>
  `;
}

/** @param {Report} report */
function groupsOf({ byEngine, byModel, byProject, byDay }) {
  const engines = byEngine.map((totals) => ({ name: NAMES[totals.provider], totals }));
  const models = byModel.map((totals) => {
    return { name: totals.model ?? t("Not named"), detail: NAMES[totals.provider], totals };
  });
  const projects = byProject.map((totals) => {
    const other = totals.builds ? t("Builds") : t("Plain chats");
    return { name: totals.project ? baseName(totals.project) : other, detail: totals.project, totals };
  });
  const used = byDay.filter((day) => day.engines.length > 0).reverse();
  return {
    engine: { name: t("By engine"), rows: engines },
    model: { name: t("By model"), rows: models },
    project: { name: t("By project"), rows: projects },
    day: { name: t("By day"), rows: used.map((totals) => ({ name: dayName(totals.day), totals })) },
  };
}

/** @type {(row: Row, measures: Measure[]) => unknown} */
function line({ name, detail, totals }, measures) {
  return html`
    <tr>
      <th scope="row">${name}${detail && html`<small>${detail}</small>`}</th>
      ${measures.map(({ of, write }) => html`<td>${of(totals) ? write(of(totals)) : "–"}</td>`)}
    </tr>
  `;
}

/** @param {Totals} totals */
function tokensInWords({ inputTokens, cachedTokens, outputTokens }) {
  return t("Tokens: {input} in, of which {cached} cached, and {output} out.", {
    input: compact(inputTokens),
    cached: compact(cachedTokens),
    output: compact(outputTokens),
  });
}
