// Under a finished reply: copy, retry, and what the turn spent.

import { CopyButton } from "../controls/CopyButton.js";
import { html } from "../html.js";
import { textOf } from "../state/fold.js";
import { compact, dollars, moment } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Retry } from "./Retry.js";

export function ReplyFooter({ turn, last }) {
  const { error, empty, usage } = turn;
  const offered = empty || (error && (last || error.kind !== "usage_limit")); // Outcome has Retry.
  const spoke = turn.parts.some(({ type }) => type === "text");
  return html`
    <div class="reply-footer row">
      ${spoke && html`<${CopyButton} label=${t("Copy the reply")} text=${() => textOf(turn)} />`}
      ${!offered && html`<span class="on-hover"><${Retry} turn=${turn} /></span>`}
      <span class="usage grow">
        ${[...(usage ? spent(usage) : []), moment(turn.createdAt)].filter(Boolean).join(" · ")}
      </span>
    </div>
  `;
}

function spent({ inputTokens, cachedTokens, outputTokens, costUsd, pricing }) {
  const input = { count: compact(inputTokens), cached: compact(cachedTokens) };
  return [
    cachedTokens ? t("{count} in ({cached} cached)", input) : t("{count} in", input),
    t("{count} out", { count: compact(outputTokens) }),
    pricing === "metered" && costUsd > 0 && dollars(costUsd),
  ];
}
