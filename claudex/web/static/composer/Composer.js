// Where a message is written and sent, with everything that bears on it close at hand.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { isComposing, submits } from "../controls/keys.js";
import { TextArea } from "../controls/TextArea.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { can, NAMES, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { draft, editDraft } from "../state/drafts.js";
import { dialog } from "../state/overlays.js";
import { settings } from "../state/settings.js";
import { useTask } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { sendDraft, stop } from "../state/turns.js";
import { explain, t } from "../text/i18n.js";
import { sends } from "../thread/scrolling.js";
import { EnginePicker } from "./EnginePicker.js";
import { useSuggestions } from "./suggestions.js";
import { Tray } from "./Tray.js";
import { useUploads } from "./uploads.js";
import { Workplace } from "./Workplace.js";

const Attachments = onDemand("composer/Attachments");
const Completion = onDemand("composer/Completion");

const alert = (text) => html`<${Callout} tone="error" role="alert" text=${text} />`;

/** Why a file was not attached, with its name even where the reason does not give it. */
function aboutFile({ name, error }) {
  return error.words?.params?.name ? explain(error) : `${name}: ${explain(error)}`;
}

export function Composer({ chatId }) {
  const { text, attachments } = useCell(draft);
  const { provider, compare, rival } = useCell(choice);
  const { enterSends } = useCell(settings);
  const busy = useCell(thread, ({ chat }) => Boolean(chat?.busy));
  const answering = useCell(thread, ({ turns }) => turns.at(-1)?.provider);
  const [refusal, setRefusal] = useState(null);
  const { run } = useTask(setRefusal);
  const box = useRef();
  const filePicker = useRef();
  const uploads = useUploads(chatId, setRefusal);
  const completion = useSuggestions(chatId, box);
  const ready = (text.trim() !== "" || attachments.length > 0) && uploads.pending.length === 0;

  useLayoutEffect(() => {
    if (!dialog.value) box.current.focus();
  }, []);

  function send(when) {
    if (!ready) return;
    setRefusal(null);
    sends.set(sends.value + 1);
    box.current.focus();
    run(() => sendDraft(when));
  }
  function press(event) {
    const steer = event.altKey && event.key === "Enter" && !isComposing(event);
    if (completion.press(event) || !(steer || submits(event, enterSends))) return;
    event.preventDefault();
    send(steer ? { steer } : { now: event.shiftKey });
  }
  function type({ target }) {
    editDraft(chatId, { text: target.value });
    setRefusal(null);
    completion.look();
  }
  function pickFiles({ target }) {
    uploads.add(target.files);
    target.value = "";
  }
  const offer = (text, when) =>
    html`<${Button} look="outline" onClick=${() => send(when)}>${text}<//>`;
  const steers = answering === provider && can(provider, "steer") && !compare;
  const halt = () => stop().then(() => box.current?.focus());

  const pair = { first: NAMES[provider], last: NAMES[rival] };
  const compared = providers().length > 2 ? t("{first} and {last}", pair) : t("both engines");
  const name = compare ? compared : NAMES[provider];
  return html`
    <section class="dock" aria-label=${t("Composer")} data-engine=${compare ? "both" : provider}>
      <div class="tray stack">
        <${Tray} />
        ${refusal && (refusal.refused?.map(aboutFile) ?? [explain(refusal)]).map(alert)}
      </div>
      <div class="composer" data-dropping=${uploads.dropping || null}>
        ${completion.word && html`<${Completion} ...${completion} />`}
        ${attachments.length + uploads.pending.length > 0 &&
        html`<${Attachments} chatId=${chatId} uploads=${uploads} />`}
        <${TextArea}
          ref=${box}
          id="message"
          aria-label=${t("Message")}
          placeholder=${busy ? t("Queue a follow-up") : t("Write to {name}", { name })}
          value=${text}
          onInput=${type}
          onKeyDown=${press}
          onPaste=${uploads.paste}
          ...${completion.boxProps}
        />
        <div class="toolbar">
          <input ref=${filePicker} type="file" multiple hidden onChange=${pickFiles} />
          <${EnginePicker} />
          <span class="senders">
            <${Button}
              icon="attach"
              label=${t("Attach files")}
              onClick=${() => filePicker.current.click()}
            />
            ${busy &&
            ready &&
            html`
              ${steers && offer(t("Steer"), { steer: true })}
              ${offer(t("Stop and send"), { now: true })}
            `}
            ${busy &&
            html`<${Button} look="stop" icon="stop" label=${t("Stop")} onClick=${halt} />`}
            <${Button}
              look="primary"
              icon="up"
              label=${busy ? t("Add to the queue") : t("Send")}
              disabled=${!ready}
              onClick=${() => send()}
            />
          </span>
        </div>
      </div>
      <${Workplace} />
    </section>
  `;
}
