// One turn: the divider if the engine changed, the prompt, and its reply or two compared replies.

import { onDemand } from "../demand.js";
import { html, memo } from "../html.js";
import { Prompt } from "./Prompt.js";
import { Reply } from "./Reply.js";

const Compare = onDemand("thread/Compare");
const ReviewTurn = onDemand("review/ReviewTurn");
const Divider = onDemand("thread/Divider");

/** `from` is the provider of the turn before, if the page holds that turn. */
export const Turn = memo(({ turn, from, last, undecided }) => {
  const { handoff, provider, rival } = turn;
  const review = turn.origin === "review";
  const switched = Boolean(from) && from !== provider && !review && turn.origin !== "undo";
  const told = handoff && (handoff.carried > 0 || handoff.summarised > 0);
  return html`
    ${!rival && (switched || told) && html`<${Divider} turn=${turn} switched=${switched} />`}
    <article id="turn-${turn.turnId}" class="turn" data-engine=${provider} tabindex="-1">
      ${!review && html`<${Prompt} turn=${turn} />`}
      ${rival
        ? html`<${Compare} turn=${turn} undecided=${undecided} />`
        : html`<${review ? ReviewTurn : Reply} turn=${turn} last=${last} />`}
    </article>
  `;
});
