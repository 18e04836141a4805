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
  const subject = words.kind === "restored" && subjectOf(words.params.subject);
  if (subject) return { text: say({ ...words, params: { subject } }) };
  return { text: say(words), note, folded: words.detail };
}

/** A few words by which to know an element that was pointed at. */
export function labelOfTarget({ text, tag }) {
  const letters = [...text];
  return letters.length > 40 ? `${letters.slice(0, 40).join("")}…` : text || tag;
}

/** A commit's subject. Those that Claudex writes are in English in git, and translated here. */
export function subjectOf(subject) {
  const [, prefix, title] = subject.match(/^(Restore|Undo): (.*)/) ?? [];
  if (prefix === "Undo") return t("Undo: {title}", { title });
  if (prefix) return t("Restore: {title}", { title: subjectOf(title) });
  const ours = new Map([
    ["Start from the template", t("Start from the template")],
    ["Save unfinished work", t("Save unfinished work")],
    ["Update the pictures", t("Update the pictures")],
  ]);
  return ours.get(subject) ?? subject;
}
