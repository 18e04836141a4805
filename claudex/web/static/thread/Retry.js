// The ways to run a turn's prompt again: on its own engine, and on each other one.

import { Button } from "../controls/Button.js";
import { focusComposer } from "../controls/keys.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { crowded, NAMES, providers } from "../state/catalog.js";
import { tell } from "../state/overlays.js";
import { racedWith, resend } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { sends } from "./scrolling.js";

export const More = onDemand("engines/More");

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
  const buttons = others.map(tryOn);
  const offers = crowded() && !blocked ? html`<${More} look=${look}>${buttons}<//>` : buttons;
  return html`
    ${providers().includes(turn.provider) &&
    html`<${Button} look=${look} icon="retry" onClick=${retryOn(turn.provider)}>${t("Retry")}<//>`}
    ${!alone && !racedWith(turn) && offers}
  `;
}
