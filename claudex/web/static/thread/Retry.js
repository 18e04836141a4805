// The ways to run a turn's prompt again: on its own engine, and on each other one.

import { Button } from "../controls/Button.js";
import { focusComposer } from "../controls/keys.js";
import { html } from "../html.js";
import { NAMES, providers } from "../state/catalog.js";
import { tell } from "../state/overlays.js";
import { racedWith, resend } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { sends } from "./scrolling.js";

export function Retry({ turn, look, alone }) {
  if (turn.origin === "compact" || turn.origin === "review") return null;
  const blocked = turn.error?.kind === "blocked"; // Another engine would not ask the same hook.
  const others = providers().filter((provider) => provider !== turn.provider && !blocked);
  const retryOn = (provider) => async () => {
    await resend(turn, { provider });
    if (turn.changes && !racedWith(turn)) tell(t("A branch does not move files: the folder is as it was."));
    sends.set(sends.value + 1);
    focusComposer();
  };
  const tryOn = (other) => html`
    <${Button} look=${look} onClick=${retryOn(other)}>
      ${t("Try on {name}", { name: NAMES[other] })}
    <//>
  `;
  return html`
    ${providers().includes(turn.provider) &&
    html`<${Button} look=${look} icon="retry" onClick=${retryOn(turn.provider)}>${t("Retry")}<//>`}
    ${!alone && !racedWith(turn) && others.map(tryOn)}
  `;
}
