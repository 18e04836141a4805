// How much of one of an engine's allowances is used, and when it resets.

import { html } from "../html.js";
import { duration, moment, percent } from "../text/format.js";
import { t } from "../text/i18n.js";

export function Allowance({ allowance: { minutes, usedPercent, resetsAt, overage, model } }) {
  const length = minutes ? duration(minutes * 60) : t("Allowance");
  const period = model ? `${model} · ${length}` : length;
  if (resetsAt && resetsAt * 1_000 < Date.now()) {
    return html`<span class="allowance">${period} · ${t("reset since it was reported")}</span>`;
  }
  const words = [
    period,
    usedPercent != null && t("{share} used", { share: percent(usedPercent / 100) }),
    resetsAt && t("resets {time}", { time: moment(resetsAt) }),
  ];
  return html`
    <span class="allowance">
      <progress max="100" value=${usedPercent ?? 0} aria-hidden="true" />
      ${words.filter(Boolean).join(" · ")}
      ${overage && html`<strong>${t("Extra usage is being billed")}</strong>`}
    </span>
  `;
}
