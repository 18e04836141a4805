// A review in the conversation: its summary, and its findings with the way to pass them on.

import { Button } from "../controls/Button.js";
import { Fold } from "../controls/Fold.js";
import { html } from "../html.js";
import { NAMES, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { layout } from "../state/overlays.js";
import { thread } from "../state/thread.js";
import { t } from "../text/i18n.js";
import { Branches } from "../thread/Branches.js";
import { Reply } from "../thread/Reply.js";
import "./assets.js";
import { Finding } from "./Remark.js";
import { remarksOf, send, ticked } from "./remarks.js";
import { askForReview } from "./SecondOpinion.js";

/** @param {{turn: any, last: boolean}} props */
export function ReviewTurn({ turn, last }) {
  const { provider, status, message, expansion } = turn;
  // Until it has been read, an answer is JSON.
  const isAnswer = (/** @type {any} */ part) => part.type === "text" && /^\s*[{`]/.test(part.text);
  const parts = status === "completed" ? turn.parts : turn.parts.filter((/** @type {any} */ p) => !isAnswer(p));
  const again = (/** @type {string} */ by) => html`
    <${Button} look="outline" onClick=${() => askForReview({ provider: by })}>
      ${t("Review with {name}", { name: NAMES[by] })}
    <//>
  `;
  const unfinished = turn.empty || status === "failed" || status === "interrupted";
  return html`
    <div class="prompt">
      <h2 class="unseen">${t("Second opinion")}</h2>
      <${Fold} class="ours quiet" summary=${t("Second opinion: what {name} was given", { name: NAMES[provider] })}>
        <p class="bubble" dir="auto">${`${message}\n\n${expansion}`}</p>
      <//>
      ${turn.siblings.length > 1 && html`<${Branches} turn=${turn} />`}
    </div>
    <${Reply} turn=${{ ...turn, parts }}>
      ${status === "completed" && !turn.prose && html`<${Findings} review=${turn} last=${last} />`}
      ${last && unfinished && html`<div class="row">${providers().map(again)}</div>`}
    <//>
  `;
}

/** @param {{review: import("./remarks.js").Review, last: boolean}} props */
function Findings({ review, last }) {
  const { chatId } = thread.value;
  const busy = useCell(thread, ({ chat }) => chat?.busy);
  const chosen = ticked(useCell(remarksOf(chatId)), review).length;
  const name = NAMES[useCell(choice).provider];
  if (!review.findings.length) return html`<p class="quiet">${t("No findings.")}</p>`;
  const show = (/** @type {unknown} */ _, /** @type {number} */ number) =>
    html`<${Finding} chatId=${chatId} review=${review} number=${number} adrift />`;
  return html`
    <div class="findings card">
      ${review.findings.map(show)}
      <div class="row">
        ${last &&
        html`
          <${Button} onClick=${() => layout.patch({ panel: "changes" })}>
            ${t("Show in the diff")}
          <//>
        `}
        <span class="grow" />
        <${Button}
          look=${last ? "primary" : ""}
          disabled=${busy || !chosen}
          onClick=${() => send(chatId, review, [])}
        >
          ${t("Send to {name}", { name })}
        <//>
      </div>
    </div>
  `;
}
