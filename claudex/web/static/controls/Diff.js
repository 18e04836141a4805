// A diff, file by file. Long ones start folded, so that a large change opens at once.

import { useMemo } from "preact/hooks";
import { html } from "../html.js";
import { parseDiff } from "../text/diff.js";
import { Fold } from "./Fold.js";
import { Tally } from "./Tally.js";

const OPEN_LINES = 600;

export function Diff({ diff, bare }) {
  const files = useMemo(() => parseDiff(diff, bare), [diff]);
  let room = OPEN_LINES;
  const show = (file) => {
    const lines = html`<${Lines} lines=${file.lines} />`;
    if (!file.path) return lines;
    const summary = html`<span class="clip grow">${file.path}</span><${Tally} ...${file} />`;
    const fits = file.lines.length <= room;
    if (fits) room -= file.lines.length;
    return html`<${Fold} key=${file.path} summary=${summary} startOpen=${fits}>${lines}<//>`;
  };
  return html`<div class="diff">${files.map(show)}</div>`;
}

function Lines({ lines }) {
  const show = ({ kind, number, text }) =>
    html`<div class=${kind} data-line=${number || null}>${text}</div>`;
  return html`<div class="diff-lines">${lines.map(show)}</div>`;
}
