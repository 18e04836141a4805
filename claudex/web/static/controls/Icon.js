// The page's icons: strokes on a 20 by 20 grid, in the colour of the text around them.

import { html } from "../html.js";

const RING = "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14";
const PATHS = {
  agent: "M5 3v7a3 3 0 0 0 3 3h8M13 10l3 3-3 3",
  alert: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.01",
  archive: "M3 4h14v4H3zM4.5 8v8h11V8M8.5 11h3",
  attach: "M14 6v7a4 4 0 0 1-8 0V5.5a2.5 2.5 0 0 1 5 0V13a1 1 0 0 1-2 0V7",
  branch: "M6 3v14M14 4v2.5a3 3 0 0 1-3 3H9a3 3 0 0 0-3 3",
  chart: "M4 17v-6M8 17V4M12 17V8M16 17v-4",
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5L5 15",
  command: "M4 6l4 4-4 4M10 15h6",
  compact: "M10 2v5M7 4.5l3 3 3-3M10 18v-5M7 15.5l3-3 3 3M4 10h12",
  copy: "M7 7h10v10H7zM13 4V3H3v10h1",
  diff: "M10 3v8M6 7h8M6 16h8",
  down: "M10 4v12M5 11l5 5 5-5",
  edit: "M3.5 16.5l1-4 9-9 3 3-9 9zM11.5 5.5l3 3",
  events: "M2 10h3.5L8 4l4 12 2.5-6H18",
  export: "M10 12V3M6.5 6.5L10 3l3.5 3.5M4 12v5h12v-5",
  folder: "M2.5 4.5h5l2 2h8v9h-15z",
  home: "M3 10l7-7 7 7M5 8v9h10V8",
  import: "M10 3v9M6.5 8.5L10 12l3.5-3.5M4 12v5h12v-5",
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  info: `${RING}M10 9.5v4M10 6.75v.01`,
  keyboard: "M2 5h16v10H2zM6 12h8M5.5 8.5h.01M8.5 8.5h.01M11.5 8.5h.01M14.5 8.5h.01",
  left: "M12 5l-5 5 5 5",
  more: "M4 10h1M9.5 10h1M15 10h1",
  pause: "M7 5v10M13 5v10",
  plan: "M8 5h9M8 10h9M8 15h9M3.5 5h.5M3.5 10h.5M3.5 15h.5",
  play: "M6.5 4.5l9 5.5-9 5.5z",
  plus: "M10 4v12M4 10h12",
  read: "M5 2.5h6l4 4v11H5zM11 2.5v4h4",
  retry: "M16 10a6 6 0 1 1-2-4.5L16 7M16 3v4h-4",
  right: "M8 5l5 5-5 5",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  settings: "M3 6h8M15 6h2M3 14h2M9 14h8M13 4v4M7 12v4",
  shield: "M10 2.5l6 2.5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5z",
  sidebar: "M3 4h14v12H3zM8 4v12",
  site: "M2.5 4h15v12h-15zM2.5 8h15M5.5 6h.01",
  stop: "M6 6h8v8H6z",
  tool: "M10 2.5l6.5 3.75v7.5L10 17.5l-6.5-3.75v-7.5zM10 10h.01",
  trash: "M3.5 5.5h13M8 3h4M5.5 5.5l.5 11.5h8l.5-11.5",
  undo: "M7 4L3.5 7.5 7 11M4 7.5h8a4.25 4.25 0 0 1 0 8.5H8",
  up: "M10 16V4M5 9l5-5 5 5",
};

export function Icon({ name }) {
  return html`
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d=${PATHS[name] ?? PATHS.tool} />
    </svg>
  `;
}
