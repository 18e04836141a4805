// Asks before an Undo. Where a file may not be the turn's or cannot go back, the user chooses.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get, post } from "../state/api.js";
import { closeDialog } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { here } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

/**
 * @typedef {{path: string, unsure: boolean, problem: "overlap" | "no_copy" | null}} File
 * @typedef {{folder: string, files: File[], head: {before: string, after: string} | null}} Preview
 */

const LISTED = 200;

/** @param {{turnId: string, project: string}} props */
export function UndoTurn({ turnId, project }) {
  const route = here(`/turns/${turnId}/undo`);
  const loaded = useLoad(() => get(route, {}), []);
  const preview = /** @type {Preview | null} */ (loaded.value);
  const [picked, setPicked] = useState(/** @type {Map<string, boolean>} */ (new Map()));
  const files = preview?.files ?? [];
  /** @param {File} file */
  const isChosen = (file) => !file.problem && (picked.get(file.path) ?? !file.unsure);
  /** @param {File[]} some @param {boolean} chosen */
  function pick(some, chosen) {
    const next = new Map(picked);
    for (const file of some) next.set(file.path, chosen);
    setPicked(next);
  }
  const chosen = files.filter(isChosen).map((file) => file.path);
  const asks = files.some(needsChoice);

  async function undo() {
    try {
      await post(route, { files: asks ? chosen : null, keepHead: Boolean(preview?.head) });
    } catch (error) {
      loaded.reload(); // The files have changed since it was read.
      throw error;
    }
    closeDialog();
  }

  const footer = html`
    <${Button} look="outline" autofocus onClick=${closeDialog}>${t("Cancel")}<//>
    <${Button} look="danger" disabled=${!chosen.length} onClick=${undo}>${t("Undo")}<//>
  `;
  /** @param {Preview} found */
  const show = ({ folder, head }) => html`
    <p>${t("Edits made since then are kept, and you can redo this afterwards.")}</p>
    ${folder !== project &&
    html`<${Callout} text=${t("The project has moved. Undo will work in {folder}.", { folder })} />`}
    ${head &&
    html`
      <${Callout}
        tone="warning"
        text=${t("This turn moved HEAD from {before} to {after}. Only the files will go back.", head)}
      />
    `}
    ${asks
      ? html`<${Choices} files=${files} isChosen=${isChosen} pick=${pick} />`
      : html`<ul class="paths">${files.slice(0, LISTED).map(({ path }) => html`<li>${path}</li>`)}</ul>`}
    ${files.length > LISTED &&
    html`<p class="quiet">${t("{count} more are not listed.", { count: files.length - LISTED })}</p>`}
  `;
  return html`
    <${Dialog} title=${t("Undo this turn's changes?")} footer=${footer}>
      <${Loaded} from=${loaded}>${show}<//>
    <//>
  `;
}

/** @param {File} file */
const needsChoice = (file) => file.unsure || Boolean(file.problem);

/** @param {File} file */
function remark({ unsure, problem }) {
  if (problem === "overlap") return t("Stays: a later edit overlaps this turn's.");
  if (problem) return t("Stays: Claudex has no copy of it.");
  return unsure && t("You or another chat may have made this change.");
}

/**
 * @param {object} props
 * @param {File[]} props.files
 * @param {(file: File) => boolean} props.isChosen
 * @param {(some: File[], chosen: boolean) => void} props.pick
 */
function Choices({ files, isChosen, pick }) {
  const free = files.filter((file) => !file.problem);
  const all = free.every(isChosen);
  const listed = [...files.filter(needsChoice), ...files.filter((file) => !needsChoice(file))];
  /** @param {File} file */
  const choice = (file) => html`
    <label class="choice" key=${file.path}>
      <input
        type="checkbox"
        checked=${isChosen(file)}
        disabled=${Boolean(file.problem)}
        onChange=${() => pick([file], !isChosen(file))}
      />
      <span><code>${file.path}</code> <span class="quiet">${remark(file)}</span></span>
    </label>
  `;
  return html`
    <fieldset class="question undo-choices">
      <legend>${t("Choose which files to take back")}</legend>
      ${free.length > 5 &&
      html`
        <label class="choice">
          <input type="checkbox" checked=${all} onChange=${() => pick(free, !all)} />
          <span>${t("All files")}</span>
        </label>
      `}
      ${listed.slice(0, LISTED).map(choice)}
    </fieldset>
  `;
}
