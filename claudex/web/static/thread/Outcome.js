// What to say of a turn that ended without an ordinary reply, and the ways on from it.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { NAMES, orDefault } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { thread } from "../state/thread.js";
import { carryOutPlan } from "../state/turns.js";
import { say, t } from "../text/i18n.js";
import { Retry } from "./Retry.js";
import { Spent, Waiting } from "./Spent.js";

export function Outcome({ turn, last }) {
  const { provider, status, error } = turn;
  const name = NAMES[provider];
  const retry = html`<${Retry} turn=${turn} look="outline" />`;
  if (error) return html`<${last ? LastFailure : Failure} turn=${turn} />`;
  if (status === "interrupted") {
    return html`<p class="quiet">${t("Stopped before the reply was finished.")}</p>`;
  }
  if (turn.empty) {
    return html`<${Callout} text=${t("{name} gave an empty reply.", { name })}>${retry}<//>`;
  }
  // Some engines ask for leave to carry out a plan within the turn. Others just end the turn.
  if (last && turn.plan && !turn.parts.some(({ kind }) => kind === "plan")) {
    const go = () => carryOutPlan(orDefault(provider), t("Carry out the plan."));
    return html`
      <${Callout} icon="plan" text=${planned(turn)}>
        <${Button} look="primary" onClick=${go}>${t("Carry it out")}<//>
      <//>
    `;
  }
  return null;
}

/** A diff can be missing, or blind to a file, so whatever may have written counts too. */
function planned({ access, changes, parts }) {
  if (changes && !changes.undone) return t("That was a plan, but files were changed on the way.");
  const wrote = ({ type, kind, status }) =>
    type === "action" && ["command", "edit", "tool"].includes(kind) && status !== "denied";
  if (access !== "read" && parts.some(wrote)) {
    return t("That was a plan. It is not carried out yet.");
  }
  return t("That was only a plan: nothing has been changed.");
}

/** Only the last turn can wait or be moved, so only it follows the chat. */
function LastFailure({ turn }) {
  const wait = useCell(thread).chat?.wait;
  const waits = wait?.turnId === turn.turnId;
  const open = !waits && !["compact", "review"].includes(turn.origin);
  return html`<${Failure} turn=${turn} open=${open} wait=${waits && wait} />`;
}

function Failure({ turn, open, wait }) {
  const { error } = turn;
  return html`
    ${error.kind === "usage_limit"
      ? html`<${Spent} turn=${turn} open=${open} />`
      : html`
          <${Callout} tone="error" text=${say(error)} detail=${error.detail}>
            <${Retry} turn=${turn} look="outline" />
          <//>
        `}
    ${wait
      ? html`<${Waiting} wait=${wait} />`
      : turn.leftOut &&
        html`<p class="quiet">${t("This turn is left out: no engine will be told of it.")}</p>`}
  `;
}
