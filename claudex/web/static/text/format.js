// Numbers, times and paths as the page's language writes them.

import { language, t } from "./i18n.js";

const formats = new Map(); // Making one costs far more than using it.

function format(Kind, options, value) {
  const key = JSON.stringify([language.value, options]);
  if (!formats.has(key)) formats.set(key, new Kind(language.value, options));
  return formats.get(key).format(value);
}

const number = (value, options) => format(Intl.NumberFormat, options, value);
const unit = (value, name, unitDisplay = "short") =>
  number(value, { style: "unit", unit: name, unitDisplay, maximumFractionDigits: 1 });

/** A chat's or a build's name, in which the server marks one that is damaged. */
export const titled = (name) => name?.replace(/^\[damaged]/, () => t("[damaged]"));

export const compact = (value) => number(value, { notation: "compact" });
export const percent = (share) => number(share, { style: "percent" });

export function dollars(value) {
  const digits = value < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return number(value, { style: "currency", currency: "USD", ...digits });
}

export function bytes(size) {
  if (size >= 1e9) return unit(size / 1e9, "gigabyte");
  return size < 1e6 ? unit(Math.max(size / 1e3, 0.1), "kilobyte") : unit(size / 1e6, "megabyte");
}

export function duration(seconds) {
  if (seconds < 120) return unit(Math.floor(seconds), "second", "long");
  if (seconds < 7_200) return unit(Math.floor(seconds / 60), "minute", "long");
  if (seconds < 172_800) return unit(Math.floor(seconds / 3_600), "hour", "long");
  return unit(Math.floor(seconds / 86_400), "day", "long");
}

/** A Unix time on the user's clock, with the date unless that is today. */
export function moment(seconds) {
  const date = new Date(seconds * 1_000);
  const today = date.toDateString() === new Date().toDateString();
  const options = today ? { timeStyle: "short" } : { dateStyle: "medium", timeStyle: "short" };
  return Number.isNaN(date.getTime()) ? "?" : format(Intl.DateTimeFormat, options, date);
}

/** Text with the project's own paths made short, for a line that has little room. */
export const within = (project, text) => (project ? text.replaceAll(`${project}/`, "") : text);

/** The folder that the user chose for a chat, also if it works in a worktree of that. */
export const projectOf = ({ project, worktree }) =>
  worktree ? worktree.origin + project.slice(worktree.folder.length) : project;

export const baseName = (path) => path.split("/").findLast(Boolean) ?? path;
