// Edits a piece of text in place. The text stays if saving it is refused.
// With `rescue`, it goes to the chat's draft if the editor is taken away before it is closed.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { draftOf, editDraft } from "../state/drafts.js";
import { tell } from "../state/overlays.js";
import { route } from "../state/route.js";
import { settings } from "../state/settings.js";
import { useTask } from "../state/tasks.js";
import { t } from "../text/i18n.js";
import { Button } from "./Button.js";
import { focusComposer, isComposing, submits } from "./keys.js";
import { TextArea } from "./TextArea.js";

export function Editor({ label, text, note, action, onSave, onCancel, onClose, rescue }) {
  const [value, setValue] = useState(text);
  const { enterSends } = useCell(settings);
  const { run } = useTask();
  const box = useRef();
  useLayoutEffect(() => {
    box.current.focus();
    box.current.setSelectionRange(text.length, text.length);
  }, []);

  const unsaved = useRef({}).current;
  unsaved.value = value;
  useLayoutEffect(() => (rescue ? guard(unsaved, text) : undefined), []);

  function close() {
    unsaved.closed = true;
    onClose();
    focusComposer();
  }
  function cancel() {
    onCancel?.();
    close();
  }
  const save = () => run(() => (unsaved.saving = onSave(value)).then(close));
  function press(event) {
    const cancels = event.key === "Escape" && !isComposing(event);
    if (!cancels && !submits(event, enterSends)) return;
    event.preventDefault();
    if (cancels) cancel();
    else save();
  }

  return html`
    <div class="editor">
      <${TextArea}
        ref=${box}
        aria-label=${label}
        value=${value}
        onInput=${(event) => setValue(event.target.value)}
        onKeyDown=${press}
      />
      <div class="row">
        <span class="quiet grow">${note}</span>
        <${Button} onClick=${cancel}>${t("Cancel")}<//>
        <${Button} look="primary" onClick=${save}>${action}<//>
      </div>
    </div>
  `;
}

/** Gives the function to call when the editor goes. A save under way may be what removes it. */
function guard(unsaved, original) {
  const { chatId } = route.value;
  function toDraft() {
    if (unsaved.closed || unsaved.value === original) return;
    unsaved.closed = true;
    editDraft(chatId, { text: [draftOf(chatId).text, unsaved.value].filter(Boolean).join("\n\n") });
    tell(t("Your edit was not saved, so its words are in that chat's draft."));
  }
  addEventListener("pagehide", toDraft);
  return () => {
    removeEventListener("pagehide", toDraft);
    (unsaved.saving ?? Promise.reject()).catch(toDraft);
  };
}
