// The messages that wait for the running turn, each of which can still be edited or dropped.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Editor } from "../controls/Editor.js";
import { html } from "../html.js";
import { patch, post, remove } from "../state/api.js";
import { can } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { NAMES } from "../state/engines.js";
import { tell } from "../state/overlays.js";
import { thread } from "../state/thread.js";
import { here } from "../state/turns.js";
import { plural, t } from "../text/i18n.js";

export function Queue({ queue, paused }) {
  const resume = () => post(here("/queue/resume"));
  const stopped = queue[0].held ? t("The queue waits for the edit.") : t("The queue is paused.");
  const waiting = queue.every(({ steering }) => steering)
    ? t("It goes in at the engine's next step, or else as the next turn.")
    : t("Queued: each goes when the turn before ends.");
  return html`
    <div class="shelf" role="group" aria-label=${t("Queue")}>
      <div class="row">
        <span class="quiet grow">
          ${paused ? stopped : waiting}
        </span>
        ${paused && html`<${Button} look="outline" onClick=${resume}>${t("Resume")}<//>`}
      </div>
      <ol>${queue.map((entry) => html`<${Entry} key=${entry.queueId} entry=${entry} />`)}</ol>
    </div>
  `;
}

function Entry({ entry: { queueId, message, provider, attachments, files, steering, held } }) {
  const answering = useCell(thread, ({ chat, turns }) => chat?.busy && turns.at(-1)?.provider);
  const [editing, setEditing] = useState(false);
  const path = here(`/queue/${queueId}`);
  const count = attachments.length + files.length;
  const attached = plural(count, "{count} attachment", "{count} attachments");
  const edit = () => patch(path, { held: true }).then(() => setEditing(true));
  const editor = html`
    <${Editor}
      label=${t("Edit the queued prompt")}
      text=${message}
      action=${t("Save")}
      onSave=${(edited) => patch(path, { message: edited })}
      onCancel=${() => patch(path, { held: false }).catch(() => {})}
      onClose=${() => setEditing(false)}
      rescue
    />
  `;
  async function steer() {
    const answer = await post(`${path}/steer`);
    if (!answer.steering) tell(t("This message cannot join the running turn, so it goes next."));
  }
  const steers = answering === provider && can(provider, "steer") && count === 0;
  const tools = html`
    ${steers && html`<${Button} onClick=${steer}>${t("Steer")}<//>`}
    <${Button} icon="edit" label=${t("Edit")} onClick=${edit} />
    <${Button} icon="close" label=${t("Remove from the queue")} onClick=${() => remove(path)} />
  `;
  const line = html`
    <span class="engine-name">${NAMES[provider]}</span>
    <span class="clip grow" dir="auto">${message.slice(0, 300)}</span>
    ${count > 0 && html`<span class="tag" title=${files.join("\n")}>${attached}</span>`}
    ${held && html`<span class="tag">${t("Being edited")}</span>`}
    ${steering ? html`<span class="tag">${t("Steering")}</span>` : tools}
  `;
  return html`<li data-engine=${provider}>${editing ? editor : line}</li>`;
}
