// Both engines' replies to one prompt, side by side, and the choice of which the chat goes on from.

import { Button } from "../controls/Button.js";
import { focusComposer } from "../controls/keys.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { NAMES, providers } from "../state/catalog.js";
import { moveHead, racedWith } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { Divider } from "./Divider.js";
import { Reply } from "./Reply.js";

const Race = onDemand("worktrees/Race");

export function Compare({ turn, undecided }) {
  const place = ({ provider }) => providers().indexOf(provider);
  const sides = [turn, turn.rival].sort(
    (a, b) => place(a) - place(b) || a.provider.localeCompare(b.provider),
  );
  const running = sides.some(({ status }) => status === "running");
  const race = racedWith(turn);
  const column = (side) => {
    const chosen = !undecided && side === turn;
    const choose = () => moveHead(side.turnId).then(focusComposer);
    const verdict = chosen
      ? html`<p class="chosen">${t("The chat goes on from this reply")}</p>`
      : html`
          <${Button} look=${undecided ? "primary" : "outline"} onClick=${choose}>
            ${t("Continue with {name}", { name: NAMES[side.provider] })}
          <//>
        `;
    return html`
      <div key=${side.turnId} class="side" data-engine=${side.provider}>
        <${Reply} turn=${side} />
        ${side.handoff?.carried > 0 && html`<${Divider} turn=${side} />`}
        ${!running && !race && verdict}
      </div>
    `;
  };
  return html`
    <div class="compare">${sides.map(column)}</div>
    ${race && html`<${Race} sides=${sides} kept=${undecided ? null : turn} />`}
  `;
}
