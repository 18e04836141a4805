// What a project wants in a new worktree: ignored files, a set-up command and a check command.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { closeDialog } from "../state/overlays.js";
import { t } from "../text/i18n.js";
import { open, useRecipe } from "./state.js";

/** @typedef {Record<"copy" | "setup" | "check", string>} Texts */

/** @type {(recipe?: import("./state.js").Recipe) => Partial<Texts>} */
const asTexts = (recipe) => ({ ...recipe, copy: recipe?.copy.join("\n") });

/** @param {{path: string, onSaved?: () => unknown}} props */
export function Recipe({ path, onSaved }) {
  const found = useRecipe(path);
  const [typed, setTyped] = useState(/** @type {Partial<Texts>} */ ({}));
  const texts = { ...asTexts(found.value?.recipe), ...typed };
  const { repository, trusted } = found.value ?? {};
  const theirs = asTexts(trusted ? repository : undefined);

  async function save() {
    const copy = (texts.copy ?? "").split("\n").flatMap((line) => line.trim() || []);
    await post("/project/recipe", { path, recipe: { ...texts, copy } });
    closeDialog();
    await onSaved?.();
  }
  /** @type {(name: keyof Texts, label: string, note: string) => unknown} */
  const field = (name, label, note) => html`
    <label class="editor recipe-field">
      <span>${label}</span>
      <small>${note}</small>
      <textarea
        rows="1"
        spellcheck=${false}
        autocapitalize="off"
        placeholder=${theirs[name]}
        value=${texts[name]}
        onInput=${(/** @type {{target: HTMLTextAreaElement}} */ { target }) =>
          setTyped({ ...typed, [name]: target.value })}
      />
    </label>
  `;
  const file = { file: ".claudex/worktree.toml" };
  const aboutTheirs = trusted
    ? t("The repository's {file} applies too. A command of yours replaces its own.", file)
    : t("The repository's {file} is not followed until you trust the project.", file);
  const form = () => html`
    ${field("copy", t("Ignored files to copy"), t("One path or pattern a line, such as .env"))}
    ${field("setup", t("Set-up command"), t("Runs once in each new worktree, such as npm ci"))}
    ${field("check", t("Check command"), t("Runs on each side of a race, such as npm test"))}
    ${repository && html`<${Callout} icon="shield" text=${aboutTheirs} />`}
  `;
  const footer = html`
    <${Button} onClick=${() => open("Worktrees", {})}>${t("All worktrees")}<//>
    <span class="grow" />
    <${Button} look="primary" disabled=${!found.value} onClick=${save}>${t("Save")}<//>
  `;
  return html`
    <${Dialog} title=${t("Worktree set-up")} footer=${footer}>
      <${Loaded} from=${found}>${form}<//>
    <//>
  `;
}
