// The data folder: a backup of it, what takes space there, and freeing what is safe to.

import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { Sentence } from "../controls/Sentence.js";
import { html } from "../html.js";
import { download, get, post } from "../state/api.js";
import { tell } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { bytes } from "../text/format.js";
import { addPhrases, t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

/**
 * @typedef {{kind: string, bytes: number, freeable: number, freed: number}} Share
 * @typedef {{folder: string, kinds: Share[]}} Survey
 */

await addPhrases("data");

/** @type {(survey: Survey, field: "freeable" | "freed") => number} */
const total = ({ kinds }, field) => kinds.reduce((sum, share) => sum + share[field], 0);

const save = () => download("/backup", {}, `claudex-${new Date().toISOString().slice(0, 10)}.zip`);

export function Storage() {
  const found = useLoad(() => get("/storage"), []);
  async function free() {
    const freed = total(await post("/storage/gc"), "freed");
    tell(freed ? t("Freed {size}.", { size: bytes(freed) }) : t("There is nothing to free."));
    found.reload();
  }
  /** @param {Survey} survey */
  const list = (survey) => {
    const freeable = total(survey, "freeable");
    const offer = t("Free {size}", { size: bytes(freeable) });
    return html`
      <code class="quiet">${survey.folder}</code>
      <dl class="facts">${survey.kinds.filter((share) => share.bytes).map(row)}</dl>
      <div class="setting">
        <p class="quiet grow">
          ${freeable ? t("No chat, version or unmerged work is removed.") : t("There is nothing to free.")}
        </p>
        ${freeable > 0 && html`<${Button} look="outline" onClick=${free}>${offer}<//>`}
      </div>
    `;
  };
  const holds = t("One file with your chats, attachments and builds, but no token or login. `claudex restore FILE` brings it back.");
  return html`
    <${Dialog} title=${t("Backup and storage")}>
      <p><${Sentence} text=${holds} /></p>
      <div class="row">
        <${Button} look="outline" icon="import" onClick=${save}>${t("Download a backup")}<//>
      </div>
      <h3>${t("What takes space")}</h3>
      <${Loaded} from=${found}>${list}<//>
    <//>
  `;
}

/** @param {Share} share */
function row({ kind, bytes: size }) {
  /** @type {Record<string, string>} */
  const names = {
    history: t("Chats and attachments"),
    copies: t("Copies from before an upgrade"),
    snapshots: t("Snapshots for diffs and Undo"),
    builds: t("Builds and their versions"),
    packages: t("Packages for builds"),
    worktrees: t("Worktree folders"),
    other_mode: t("The other mode's data"),
    rest: t("Everything else"),
  };
  return html`<div><dt>${names[kind]}</dt><dd>${bytes(size)}</dd></div>`;
}
