// The files of an approval: what Allow would do to each. All are named; long diffs start folded.

import { Diff } from "../controls/Diff.js";
import { Fold } from "../controls/Fold.js";
import { Tally } from "../controls/Tally.js";
import { html } from "../html.js";
import { bytes } from "../text/format.js";
import { t } from "../text/i18n.js";

/**
 * @typedef {object} FileEdit
 * @property {string} path
 * @property {"created" | "edited" | "overwritten" | "moved" | "deleted"} change
 * @property {string} diff
 * @property {number} added
 * @property {number} removed
 * @property {boolean} truncated
 * @property {string?} movedTo
 * @property {string?} linkTo
 * @property {"binary" | "large" | "unreadable" | null} unseen
 * @property {number?} size
 * @property {boolean} replaceAll
 * @property {number?} replacements
 */

const OPEN_FILES = 4; // Beyond this the card is a list, so that no name is far from the buttons.
const OPEN_LINES = 600;

/** @param {{files: FileEdit[], project: string?}} props */
export function FileEdits({ files, project }) {
  const verbs = {
    created: t("Create file"),
    edited: t("Edit file"),
    overwritten: t("Overwrite file"),
    moved: t("Move file"),
    deleted: t("Delete file"),
  };
  /** @param {string} path */
  const name = (path) => (path.startsWith(`${project}/`) ? path.replace(`${project}/`, "") : path);
  /** @param {FileEdit} file */
  const show = (file) => {
    const { path, movedTo, change, diff } = file;
    const summary = html`
      <span class="verb">${verbs[change]}</span>
      <code class="grow">${movedTo ? `${name(path)} → ${name(movedTo)}` : name(path)}</code>
      ${diff && !file.unseen && html`<${Tally} ...${file} />`}
    `;
    const small = files.length <= OPEN_FILES && diff.split("\n").length <= OPEN_LINES;
    const lines = html`
      <div class="lines" role="region" aria-label=${name(path)} tabindex="0">
        <${Diff} diff=${diff} bare />
      </div>
    `;
    return html`
      <li data-change=${change}>
        ${diff
          ? html`<${Fold} summary=${summary} startOpen=${small || files.length === 1}>${lines}<//>`
          : html`<div class="heading">${summary}</div>`}
        ${remarks(file, name).map((text) => html`<p class="quiet">${text}</p>`)}
      </li>
    `;
  };
  return html`<ul class="file-edits">${files.map(show)}</ul>`;
}

/**
 * What the diff does not tell. These stay in sight when it is folded.
 * @param {FileEdit} file
 * @param {(path: string) => string} name
 */
function remarks({ change, diff, linkTo, unseen, size, replaceAll, replacements, truncated }, name) {
  const said = [];
  if (linkTo) {
    const path = name(linkTo);
    said.push(
      change === "deleted" || change === "moved"
        ? t("It is a link to {path}, which stays.", { path })
        : t("It is a link to {path}, which is what changes.", { path }),
    );
  }
  if (unseen) {
    const held = { size: bytes(size ?? 0) };
    const reasons = {
      binary: t("It is a binary file ({size}), so what it holds now is not shown.", held),
      large: t("It is too large ({size}) to show what it holds now.", held),
      unreadable: t("What it holds now could not be read."),
    };
    said.push(reasons[unseen]);
  }
  if (replaceAll) {
    said.push(
      replacements
        ? t("Every occurrence is replaced: {count} in all.", { count: replacements })
        : t("Every occurrence is replaced."),
    );
  }
  if (truncated) said.push(t("This diff is too long to show whole."));
  if (!diff && said.length === 0) {
    said.push(size && change !== "deleted" ? t("No line differs.") : t("It is empty."));
  }
  return said;
}
