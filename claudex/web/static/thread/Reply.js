// A reply: who is answering, what was said and done, and how it stands.

import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { NAMES } from "../state/engines.js";
import { t } from "../text/i18n.js";
import { Parts } from "./Parts.js";
import { ReplyFooter } from "./ReplyFooter.js";

const Changes = onDemand("thread/Changes");
const Outcome = onDemand("thread/Outcome");
const Progress = onDemand("thread/Progress");
const Setup = onDemand("worktrees/Setup");
const Todos = onDemand("thread/Todos");

export function Reply({ turn, last, children }) {
  const { provider, answeredBy, model, effort, status } = turn;
  const running = status === "running";
  const unusual = status !== "completed" || turn.empty || turn.plan;
  const speaker = [answeredBy ?? model, effort].filter(Boolean).join(" · ");
  if (turn.origin === "undo") return html`<${Parts} parts=${turn.parts} />`;
  return html`
    <div class="reply" data-status=${status}>
      <div class="byline">
        <h3 class="engine-name">${NAMES[provider]}</h3>
        <span class="quiet clip">${speaker}</span>
        ${turn.simulated && html`<span class="tag">${t("Simulated")}</span>`}
        ${turn.plan && html`<span class="tag">${t("Plan")}</span>`}
        ${turn.origin === "import" && html`<span class="tag">${t("Imported")}</span>`}
      </div>
      <div class="reply-body stack">
        ${turn.setup && html`<${Setup} turn=${turn} />`}
        <${Parts} parts=${turn.parts} running=${running} project=${turn.project} />
        ${turn.todos?.length > 0 && html`<${Todos} todos=${turn.todos} />`}
        ${turn.changes?.files.length > 0 && html`<${Changes} turn=${turn} />`}
        ${!running && unusual && html`<${Outcome} turn=${turn} last=${last} />`}
        ${children}
        <${running ? Progress : ReplyFooter} turn=${turn} last=${last} />
      </div>
    </div>
  `;
}
