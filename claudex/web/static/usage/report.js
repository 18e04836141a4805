// The answer of `GET /api/usage`, and how its figures are read.

import { compact, dollars } from "../text/format.js";
import { language, t } from "../text/i18n.js";

/**
 * @typedef {object} Totals
 * @property {number} turns
 * @property {number} inputTokens
 * @property {number} cachedTokens
 * @property {number} outputTokens
 * @property {number | null} costUsd
 * @property {number | null} listPriceUsd
 * @typedef {Totals & {provider: string}} OfEngine
 * @typedef {Totals & {day: string, engines: OfEngine[]}} OfDay
 * @typedef {object} Report
 * @property {Totals} total
 * @property {OfDay[]} byDay
 * @property {OfEngine[]} byEngine
 * @property {(OfEngine & {model: string | null})[]} byModel
 * @property {(Totals & {project: string | null, builds: boolean})[]} byProject
 * @typedef {object} Measure
 * @property {string} id
 * @property {string} name
 * @property {(totals: Totals) => number} of
 * @property {(value: number) => string} write
 * @property {string} [note]
 */

/** @type {(total: Totals) => Measure[]} Those in which there is something to show. */
export function measuresOf(total) {
  /** @type {Measure[]} */
  const all = [
    {
      id: "tokens",
      name: t("Tokens"),
      of: (totals) => totals.inputTokens + totals.outputTokens,
      write: compact,
    },
    { id: "turns", name: t("Turns"), of: (totals) => totals.turns, write: compact },
    {
      id: "cost",
      name: t("Est. cost"),
      of: (totals) => totals.costUsd ?? 0,
      write: dollars,
      note: t("Est. cost is the engine's own estimate for what is charged by the token."),
    },
    {
      id: "value",
      name: t("API value"),
      of: (totals) => totals.listPriceUsd ?? 0,
      write: dollars,
      note: t("API value is not a bill. It is what other turns, as on a subscription, would cost by the token."),
    },
  ];
  return all.filter((measure) => measure.of(total) > 0);
}

/** @param {string} day As `2025-12-31`. */
export const dayName = (day) =>
  new Date(`${day}T12:00`).toLocaleDateString(language.value, { month: "short", day: "numeric" });
