// The words for what a handoff did.

import { plural, t } from "./i18n.js";

export function describeCarried({ carried, summarised, leftOut, transcript }) {
  const words = [
    plural(carried, "{count} turn carried", "{count} turns carried"),
    summarised > 0 && t("{count} summarised", { count: summarised }),
    leftOut > 0 && t("{count} left out", { count: leftOut }),
    transcript && t("as a transcript"),
  ];
  return words.filter(Boolean).join(" · ");
}

/** Empty unless a handoff carried calls, when it says in which form. */
export function describeForm({ form }, exchanges) {
  const worked = exchanges.some(({ steps }) => steps.some(({ type }) => type === "call"));
  const words = { native: t("work as tool calls"), text: t("work as labelled text") };
  return worked && words[form] ? ` · ${words[form]}` : "";
}

export function describeMethod({ method }) {
  const words = {
    new: t("New session"),
    reused: t("Session reused"),
    caught_up: t("Session caught up"),
    rebuilt: t("Session rebuilt"),
  };
  return words[method] ?? method;
}
