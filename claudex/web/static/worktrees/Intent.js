// Above the composer, once a worktree is chosen: where it will start, or why there can be none.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { explain, t } from "../text/i18n.js";
import { open, useRecipe } from "./state.js";

/** @param {{path: string, race: boolean, within?: string, visit: number}} props */
export function Intent({ path, race, within, visit }) {
  const { value, error } = useRecipe(path, [visit]);
  if (error) return html`<${Callout} tone="warning" text=${explain(error)} />`;
  if (!value) return null;
  const base = within ?? value.base ?? value.baseCommit.slice(0, 7);
  const text = race
    ? t("Each engine gets a branch of its own, from the last commit of {base}.", { base })
    : t("This chat gets a branch of its own, from the last commit of {base}.", { base });
  return html`
    <${Callout} icon="branch" text=${text}>
      <${Button} onClick=${() => open("Recipe", { path })}>${t("Set-up")}<//>
    <//>
  `;
}
