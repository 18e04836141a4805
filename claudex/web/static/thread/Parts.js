// A reply's parts in order, with a sub-agent's own set in under it.

import { Callout } from "../controls/Callout.js";
import { Fold } from "../controls/Fold.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { say, t } from "../text/i18n.js";
import { Markdown } from "./Markdown.js";

const Action = onDemand("thread/Action");
const Approval = onDemand("thread/Approval");
const Lacks = onDemand("thread/Lacks");
const Steer = onDemand("thread/Steer");
const Form = onDemand("thread/Form");

const WARNINGS = ["model_changed", "shared_folder", "undo_off", "background_stopped"];

export function Parts({ parts, running, project }) {
  const agents = new Set(parts.filter((part) => part.type === "action").map((p) => p.actionId));
  const under = Map.groupBy(parts, ({ parentId }) => (agents.has(parentId) ? parentId : null));
  const asked = parts.filter(({ status }) => status === "open").map(({ title }) => title);

  function show(part, index) {
    switch (part.type) {
      case "text": {
        const done = Boolean(part.done) || !running;
        return html`<${Markdown} key=${part.blockId} text=${part.text} done=${done} />`;
      }
      case "reasoning":
        return html`
          <${Fold} key=${part.blockId} class="reasoning" summary=${t("Reasoning")}>
            <${Markdown} text=${part.text} done=${!running} />
          <//>
        `;
      case "action": {
        const own = under.get(part.actionId)?.flatMap(show);
        const asking = part.status === "running" && asked.includes(part.title);
        const props = { action: part, project, asking };
        return [
          html`<${Action} key="action ${part.actionId}" ...${props} />`,
          own && html`<div key="of ${part.actionId}" class="nested stack">${own}</div>`,
        ];
      }
      case "approval":
        if (running && part.form && part.status === "open") {
          return html`<${Form} key="form ${part.approvalId}" approval=${part} />`;
        }
        return html`
          <${Approval} key="approval ${part.approvalId}" approval=${part} project=${project} />
        `;
      case "steer":
        return html`<${Steer} key=${part.queueId} message=${part.message} />`;
      case "notice": {
        if (part.kind === "lacks") {
          const first = parts.find(({ kind }) => kind === "lacks") === part;
          return first ? html`<${Lacks} key="lacks" parts=${parts} />` : [];
        }
        const tone = WARNINGS.includes(part.kind) ? "warning" : "info";
        return html`<${Callout} key="notice ${index}" tone=${tone} text=${say(part)} />`;
      }
      default:
        return []; // A newer server may have more kinds.
    }
  }
  return under.get(null)?.flatMap(show);
}
