// Finds the row of a diff under which a comment or a finding belongs.

/**
 * @typedef {import("./files.js").File} File
 * @typedef {import("./files.js").Row} Row
 */

const LONGEST_QUOTE = 200;

/** @type {(file: File, row: Row) => import("./remarks.js").Place} */
export const placeOf = ({ path }, row) => ({
  path,
  line: row.number ?? 1,
  side: row.kind === "removed" ? "old" : "new",
  quote: row.text.slice(1, 1 + LONGEST_QUOTE),
});

/**
 * A comment follows its line's text as the file changes around it.
 * @type {(files: File[], place: import("./remarks.js").Place) => {file?: File, row?: Row}}
 */
export function findComment(files, { path, line, side, quote }) {
  const file = files.find((each) => each.path === path);
  const same = (file?.lines ?? []).filter((row) => {
    const place = file && row.kind !== "note" && placeOf(file, row);
    return place && place.side === side && place.quote === quote;
  });
  const distance = (/** @type {Row} */ row) => Math.abs((row.number ?? 0) - line);
  return { file, row: same.sort((a, b) => distance(a) - distance(b))[0] };
}

/**
 * A model may name a file from the subfolder that it works in, or with the diff's `b/`.
 * @type {(files: File[], finding: import("./remarks.js").Finding) => {file?: File, row?: Row}}
 */
export function findFinding(files, { path, line }) {
  const alike = files.filter((f) => path === `b/${f.path}` || f.path.endsWith(`/${path}`));
  const file = files.find((each) => each.path === path) ?? (alike[1] ? undefined : alike[0]);
  const isIt = (/** @type {Row} */ row) => row.number === line && /added|same/.test(row.kind);
  return { file, row: file?.lines.find(isIt) };
}
