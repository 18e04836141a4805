// Picks a folder on the machine that Claudex runs on: by browsing, by its path, or a recent one.

import { useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { submits } from "../controls/keys.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { chats } from "../state/chats.js";
import { closeDialog, openDialog } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { baseName, projectOf } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

const RECENT = 5;

/** `current` is the chat's folder, if it has one. `onPick` gets a path, or null for no folder. */
export function Folders({ current, onPick }) {
  const [path, setPath] = useState(current);
  const [typed, setTyped] = useState(null);
  const field = useRef();
  const listing = useLoad(() => get("/folders", { path }), [path]);
  const shown = typed ?? (listing.loading ? path : listing.value?.path) ?? path ?? "";
  const projects = new Set(chats.value.list.map(projectOf).filter(Boolean));

  function browse(folder) {
    setTyped(null);
    setPath(folder || null);
    field.current.focus();
  }
  async function pick(folder) {
    // The server spells the path out in full, and refuses one that is no folder.
    await onPick(folder && (await get("/folders", { path: folder })).path);
    closeDialog();
  }
  const recent = (folder) => html`
    <${Button} look="outline" title=${folder} onClick=${() => pick(folder)}>${baseName(folder)}<//>
  `;
  const entry = (icon, text, target) => html`
    <li key=${target}><${Button} icon=${icon} onClick=${() => browse(target)}>${text}<//></li>
  `;
  const list = ({ path: here, parent, folders }) => html`
    <ul class="folders">
      ${parent && entry("up", t("Up one level"), parent)}
      ${folders.map((name) => entry("folder", name, `${here.replace(/\/$/, "")}/${name}`))}
    </ul>
  `;
  const trust = () => openDialog("Trust", { path: current });
  const footer = html`
    ${current &&
    html`
      <${Button} icon="shield" onClick=${trust}>${t("Trust…")}<//>
      <${Button} look="outline" onClick=${() => pick(null)}>${t("No folder")}<//>
    `}
    <${Button} look="primary" disabled=${!shown} onClick=${() => pick(shown)}>
      ${t("Use this folder")}
    <//>
  `;
  return html`
    <${Dialog} title=${t("Choose a folder")} footer=${footer}>
      ${projects.size > 0 &&
      html`
        <div class="row">
          <span class="quiet">${t("Recent")}</span>${[...projects].slice(0, RECENT).map(recent)}
        </div>
      `}
      <input
        ref=${field}
        autofocus
        spellcheck=${false}
        aria-label=${t("Path")}
        value=${shown}
        onInput=${(event) => setTyped(event.target.value)}
        onKeyDown=${(event) => submits(event, true) && browse(shown)}
      />
      <${Loaded} from=${listing}>${list}<//>
      <p class="quiet">
        ${t("Engines work only during a turn: their schedules, goals and worktrees are off.")}
      </p>
    <//>
  `;
}
