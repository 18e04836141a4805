// A git diff as files and rows, with syntax colours that are worked out only for what is in sight.

import { h } from "preact";
import { parseDiff } from "../text/diff.js";

/**
 * @typedef {object} Row
 * @property {"added" | "removed" | "same" | "note"} kind
 * @property {number} [number] In the old file for a removed line, and otherwise in the new.
 * @property {string} text With its sign in front.
 * @typedef {{path: string, added: number, removed: number, lines: Row[]}} File
 * @typedef {import("preact").ComponentChildren[]} Coloured
 */

const LONGEST_COLOURED = 40_000; // Characters at once. More would hold up scrolling.

/** @type {Promise<any> | undefined} */
let highlighter;

/** @type {(diff: string) => File[]} */
export const filesOf = (diff) =>
  (diff ? parseDiff(diff) : []).map((file) => ({ ...file, path: unescaped(file.path) }));

/** @param {string} path Git puts a backslash before a quote or a backslash in it. */
const unescaped = (path) => path.replace(/\\(["\\])/g, "$1");

/**
 * The code of rows `from` to `to`, coloured, or null if that cannot be done.
 * @param {File} file
 * @param {number} from
 * @param {number} to
 * @returns {Promise<Map<Row, Coloured> | null>}
 */
export async function colour({ path, lines }, from, to) {
  highlighter ??= import("../vendor/highlight.js").catch(() => null); // Plain code will do.
  const hljs = (await highlighter)?.default;
  const language = path.split(/[./]/).at(-1)?.toLowerCase();
  if (!hljs?.getLanguage(language)) return null;
  const coloured = new Map();
  for (const hunk of hunks(lines, from, to)) {
    // Each side is code by itself, so that a string or a comment may span lines.
    for (const other of hunk.some(({ kind }) => kind === "removed") ? SIDES : SIDES.slice(1)) {
      const side = hunk.filter(({ kind }) => kind !== other);
      const code = side.map(({ text }) => text.slice(1).replaceAll("\r", "")).join("\n");
      if (code.length > LONGEST_COLOURED) continue;
      const split = byLine(hljs.highlight(code, { language, ignoreIllegals: true }).value);
      side.forEach((row, index) => coloured.set(row, split[index]));
    }
  }
  return coloured;
}

const SIDES = ["added", "removed"];
const LEAD_IN = 100; // Rows before those asked for, in which a comment or a string may have begun.

/** @type {(lines: Row[], from: number, to: number) => Row[][]} */
function hunks(lines, from, to) {
  /** @type {Row[][]} */
  let found = [[]];
  for (let index = Math.max(from - LEAD_IN, 0); index < Math.min(to, lines.length); index++) {
    if (lines[index].kind !== "note") found.at(-1)?.push(lines[index]);
    else if (index < from) found = [[]];
    else found.push([]);
  }
  return found;
}

const ENTITIES = new Map([["amp", "&"], ["lt", "<"], ["gt", ">"], ["quot", '"'], ["#x27", "'"]]);

/**
 * The highlighter's markup, which is only spans and escaped text, as text nodes for each line.
 * @param {string} markup
 */
function byLine(markup) {
  /** @type {Coloured[]} */
  const lines = [[]];
  const open = [];
  for (const [token, name] of markup.matchAll(/<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g)) {
    if (name !== undefined) open.push(name);
    else if (token === "</span>") open.pop();
    else if (token === "\n") lines.push([]);
    else {
      const text = token.replace(/&([#\w]+);/g, (whole, entity) => ENTITIES.get(entity) ?? whole);
      lines.at(-1)?.push(open.length ? h("span", { class: open.at(-1) }, text) : text);
    }
  }
  return lines;
}
