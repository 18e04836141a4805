// The words that several parts of the build view share.

import { moment } from "../text/format.js";
import { say, t } from "../text/i18n.js";

/** What must always be said of a build: that it is simulated, or that it has no sandbox. */
export function labelOf({ simulated, sandbox }) {
  if (simulated) return t("Simulated");
  return sandbox === "host" ? t("No sandbox") : null;
}

/** The server's words, which may be a failure, as the props of a Callout. */
export function callout(words) {
  const note = words.resetsAt && t("Resets: {time}", { time: moment(words.resetsAt) });
  return { text: say(words), note, folded: words.detail };
}

/** A few words by which to know an element that was pointed at. */
export function labelOfTarget({ text, tag }) {
  const letters = [...text];
  return letters.length > 40 ? `${letters.slice(0, 40).join("")}…` : text || tag;
}
