// A whole change, file by file and in syntax colours. Rows are drawn only as they come into sight.

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Tally } from "../controls/Tally.js";
import { html, memo } from "../html.js";
import { t } from "../text/i18n.js";
import "./assets.js";
import { colour, filesOf } from "./files.js";

/**
 * @typedef {import("./files.js").File} File
 * @typedef {import("./files.js").Row} Row
 * @typedef {Map<Row | File, import("preact").ComponentChildren[]>} Notes What stands under each.
 * @typedef {(file: File, row: Row) => void} OnComment
 */

const RUN_ROWS = 100;
const ROWS_AT_ONCE = 200; // Drawn with the first paint.
const LONGEST_ROW = 5_000; // Characters. A minified file is one row.

/**
 * Give it `diff`, or the `files` of one. With `onComment`, each line has a button that calls it.
 * @param {{diff?: string, files?: File[], notes?: Notes, onComment?: OnComment}} props
 */
export function DiffView({ diff = "", files, notes, onComment }) {
  const shown = useMemo(() => files ?? filesOf(diff), [diff, files]);
  let before = 0;
  const show = (/** @type {File} */ file) => {
    const eager = before < ROWS_AT_ONCE;
    before += file.lines.length + 2;
    const noted = notes?.has(file) || file.lines.some((row) => notes?.has(row));
    const props = { file, eager, notes: noted ? notes : undefined, onComment };
    return html`<${FileView} key=${file.path} ...${props} />`;
  };
  return html`<div class="diff-view" onKeyDown=${moveBetweenLines}>${shown.map(show)}</div>`;
}

/** @typedef {{file: File, eager: boolean, notes?: Notes, onComment?: OnComment}} FileProps */

const FileView = memo((/** @type {FileProps} */ { file, eager, notes, onComment }) => {
  const runs = [];
  for (let from = 0; from < file.lines.length; from += RUN_ROWS) {
    const noted = file.lines.slice(from, from + RUN_ROWS).some((row) => notes?.has(row));
    const props = { file, from, eager: eager && !from, onComment };
    runs.push(html`<${Run} key=${from} ...${props} notes=${noted ? notes : undefined} />`);
  }
  return html`
    <details class="diff-file" data-path=${file.path} open>
      <summary><span class="grow">${file.path}</span><${Tally} ...${file} /></summary>
      ${notes?.has(file) && html`<div class="line-notes">${notes.get(file)}</div>`} ${runs}
    </details>
  `;
});

const Run = memo((/** @type {FileProps & {from: number}} */ props) => {
  const { file, from, eager, notes, onComment } = props;
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  const [seen, setSeen] = useState(eager);
  const [coloured, setColoured] = useState(/** @type {Awaited<ReturnType<colour>>} */ (null));
  useEffect(() => {
    if (seen || !element.current) return undefined;
    const watch = (/** @type {IntersectionObserverEntry[]} */ entries) =>
      entries.some(({ isIntersecting }) => isIntersecting) && setSeen(true);
    const root = element.current.closest(".panel-body, .dialog-body, main");
    const observer = new IntersectionObserver(watch, { root, rootMargin: "600px" });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [seen]);
  useEffect(() => {
    if (seen) colour(file, from, from + RUN_ROWS).then(setColoured);
  }, [seen, file]);

  const rows = file.lines.slice(from, from + RUN_ROWS);
  const first = file.lines.find(({ kind }) => kind !== "note"); // Tab stops once in each file.
  const show = (/** @type {Row} */ row) => {
    const { kind, number, text } = row;
    if (kind === "note") return html`<div class="line note">${text}</div>`;
    const label =
      kind === "removed"
        ? t("Comment on removed line {line}", { line: number })
        : t("Comment on line {line}", { line: number });
    const cut = text.length > LONGEST_ROW;
    const code = cut ? `${text.slice(1, LONGEST_ROW)}…` : (coloured?.get(row) ?? text.slice(1));
    return html`
      <div class="line ${kind}">
        ${onComment
          ? html`
              <button
                class="number"
                aria-label=${label}
                tabindex=${row === first ? 0 : -1}
                onClick=${() => onComment(file, row)}
              >
                ${number}
              </button>
            `
          : html`<span class="number">${number}</span>`}
        <span class="sign">${text[0]}</span>
        <code>${code}</code>
      </div>
      ${notes?.has(row) && html`<div class="line-notes">${notes.get(row)}</div>`}
    `;
  };
  const drawn = seen || notes;
  return html`
    <div ref=${element} class="run" style=${drawn ? {} : { "--rows": rows.length }}>
      ${drawn && rows.map(show)}
    </div>
  `;
});

/** @param {KeyboardEvent} event The up and down arrows go from one line's button to the next. */
function moveBetweenLines(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const { target, currentTarget } = /** @type {Record<string, any>} */ (event);
  if (!step || !target.matches("button.number")) return;
  event.preventDefault();
  const buttons = [...currentTarget.querySelectorAll("[open] button.number")];
  buttons[buttons.indexOf(target) + step]?.focus();
}
