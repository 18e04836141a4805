// A command and the end of its output, which stays in view as it grows.

import { useLayoutEffect, useRef } from "preact/hooks";
import { html } from "../html.js";

/** @param {{run: import("./state.js").Run}} props */
export function Output({ run: { command, output } }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), [output]);
  return html`<pre ref=${box} class="output" tabindex="0"><b>${command}</b>${`\n${output}`}</pre>`;
}
