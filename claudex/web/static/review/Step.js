// The dialog of one step of shipping. A refusal shows git's words, and can be handed to an engine.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { current } from "../state/choice.js";
import { closeDialog, report, tell } from "../state/overlays.js";
import { command } from "../state/socket.js";
import { useTask } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { explain, t } from "../text/i18n.js";
import { showReply } from "./remarks.js";

/** @typedef {{words?: {kind: string, detail?: string, params: Record<string, string>}}} Refusal */

/**
 * `run` is given the way to post to the chat, and gives what to tell, if the dialog is to close.
 * @param {{title: string, action?: string, disabled?: boolean, onDone: () => void, children: unknown,
 *   run: (ask: (path: string, body: object) => Promise<any>) => Promise<string | void>}} props
 */
export function Step({ title, action, disabled, run, onDone, children }) {
  const [chatId] = useState(thread.value.chatId);
  const [error, setError] = useState(/** @type {Refusal?} */ (null));
  const open = useRef(true);
  useLayoutEffect(() => () => void (open.current = false), []);
  const task = useTask((/** @type {Refusal} */ why) => (open.current ? setError : report)(why));
  /** @type {(path: string, body?: object) => Promise<any>} */
  const ask = (path, body) => post(`/chats/${chatId}${path}`, body);
  async function go() {
    setError(null);
    const news = await run(ask).finally(onDone);
    if (!news) return;
    if (open.current) closeDialog();
    tell(news);
  }
  const footer = action && html`
    ${task.pending && html`<${Button} onClick=${() => ask("/interrupt")}>${t("Stop")}<//>`}
    <${Button} look="primary" disabled=${disabled} onClick=${() => task.run(go)}>${action}<//>
  `;
  return html`
    <${Dialog} title=${title} footer=${footer}>
      ${error && html`<${Refused} chatId=${chatId} error=${error} />`} ${children}
    <//>
  `;
}

/** @param {{chatId: string, error: Refusal}} props */
function Refused({ chatId, error }) {
  const { provider, model, effort } = current();
  const prompt = promptFor(error);
  async function hand() {
    const message = `${prompt}\n\n${error.words?.detail}`;
    const requestId = crypto.randomUUID();
    await command("send", { chatId, provider, model, effort, message, requestId });
    closeDialog();
    showReply();
  }
  return html`
    <div class="refused stack" role="alert">
      <${Callout} tone="error" text=${explain(error)}>
        ${prompt &&
        html`
          <${Button} look="outline" onClick=${hand}>
            ${t("Hand this to {name}", { name: NAMES[provider] })}
          <//>
        `}
      <//>
      ${error.words?.detail && html`<pre class="output" tabindex="0">${error.words.detail}</pre>`}
    </div>
  `;
}

/** @param {Refusal} error An engine cannot help with a password, or with what git did not say. */
function promptFor({ words }) {
  if (!words?.detail) return undefined;
  return {
    conflict: t(
      "Merge {base} into this branch and resolve the conflicts, keeping the intent of both sides. Git said:",
      words.params,
    ),
    behind: t(
      "Merge what {remote} has on {branch} into it. Force nothing, and do not push. Git said:",
      words.params,
    ),
    git: t("Git refused this step. Mend the cause, without bypassing any hook. Git said:"),
  }[words.kind];
}
