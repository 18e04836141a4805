// The draft's attachments, and what the chosen engine will not be able to take of them.

import { Attachment } from "../controls/Attachment.js";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { focusComposer } from "../controls/keys.js";
import { html } from "../html.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { draft, editDraft } from "../state/drafts.js";
import { t } from "../text/i18n.js";

export function Attachments({ chatId, uploads }) {
  const { provider, compare, rival } = useCell(choice);
  const attachments = useCell(draft, (held) => held.attachments);
  const chip = (file) => {
    function drop() {
      editDraft(chatId, { attachments: attachments.filter((other) => other !== file) });
      focusComposer();
    }
    return html`
      <${Attachment} key=${file.attachmentId} attachment=${file}>
        <${Button} icon="close" label=${t("Remove {name}", { name: file.name })} onClick=${drop} />
      <//>
    `;
  };
  const awaited = (upload) => {
    const { name } = upload.file;
    function drop() {
      uploads.cancel(upload);
      focusComposer();
    }
    return html`
      <li class="attaching quiet">
        <span class="clip">${t("Attaching {name}…", { name })}</span>
        <${Button} icon="close" label=${t("Remove {name}", { name })} onClick=${drop} />
      </li>
    `;
  };
  const limits = (compare ? [provider, rival] : [provider]).flatMap((engine) =>
    attachments.filter((file) => file.limits?.[engine]).map((file) => limit(file, engine)),
  );
  return html`
    <div class="attached stack">
      <ul class="attachments">${attachments.map(chip)}${uploads.pending.map(awaited)}</ul>
      ${limits.map((text) => html`<${Callout} tone="warning" role="status" text=${text} />`)}
    </div>
  `;
}

function limit(attachment, provider) {
  const params = { name: NAMES[provider], file: attachment.name };
  return attachment.limits[provider] === "text_only"
    ? t("{name} will get only the text of {file}.", params)
    : t("{name} cannot take {file}. Remove it, or switch engine.", params);
}
