// A turn's prompt, which is only ever text, with the ways to edit it and to reach its siblings.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { CopyButton } from "../controls/CopyButton.js";
import { Fold } from "../controls/Fold.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { resend } from "../state/turns.js";
import { t } from "../text/i18n.js";

const Attachment = onDemand("controls/Attachment");
const Editor = onDemand("controls/Editor");
const Branches = onDemand("thread/Branches");

const FOLDED_LENGTH = 1_500;

export function Prompt({ turn }) {
  const [editing, setEditing] = useState(false);
  const [whole, setWhole] = useState(false);
  const { message, attachments = [], origin } = turn;
  if (editing) {
    const note = turn.project
      ? t("This starts a new branch. A branch does not move files.")
      : t("This starts a new branch.");
    return html`
      <${Editor}
        label=${t("Edit the prompt")}
        text=${message}
        note=${note}
        action=${t("Send as a branch")}
        onSave=${(edited) => resend(turn, { message: edited })}
        onClose=${() => setEditing(false)}
        rescue
      />
    `;
  }
  const ours = {
    // A failover that had nothing to carry on from repeats the user's own prompt.
    failover: message.startsWith("[From Claudex]") && t("Sent by Claudex after a usage limit"),
    mend: t("Findings sent by the loop"),
    compact: t("You asked to compact the context"),
    undo:
      turn.parts[0]?.kind === "redo"
        ? t("You restored a turn's changes")
        : t("You undid a turn's changes"),
  }[origin];
  const branched = turn.siblings.length > (turn.rival ? 2 : 1); // Rivals are both in sight.
  const folded = !whole && message.length > FOLDED_LENGTH;
  const chip = (file) => html`<${Attachment} key=${file.attachmentId} attachment=${file} />`;
  return html`
    <div class="prompt">
      <h2 class="unseen">${t("Prompt")}</h2>
      ${ours && html`<${Fold} class="ours quiet" summary=${ours}><p>${message}</p><//>`}
      ${attachments.length > 0 && html`<ul class="attachments">${attachments.map(chip)}</ul>`}
      <div class="prompt-line">
        <div class="prompt-tools">
          ${!ours &&
          html`
            <span class="on-hover">
              <${CopyButton} label=${t("Copy the prompt")} text=${() => message} />
              <${Button} icon="edit" label=${t("Edit")} onClick=${() => setEditing(true)} />
            </span>
          `}
          ${branched && html`<${Branches} turn=${turn} />`}
        </div>
        ${!ours &&
        message &&
        html`<p class="bubble" dir="auto">${folded ? `${message.slice(0, 600)}…` : message}</p>`}
      </div>
      ${folded && html`<${Button} onClick=${() => setWhole(true)}>${t("Show all")}<//>`}
      ${turn.expansion &&
      html`
        <${Fold} class="ours quiet" summary=${t("Expanded")}>
          <p class="bubble" dir="auto">${turn.expansion}</p>
        <//>
      `}
    </div>
  `;
}
