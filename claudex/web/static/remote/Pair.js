// What a device sees until it is paired, and again once it has been revoked.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Sentence } from "../controls/Sentence.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { useTask } from "../state/tasks.js";
import { setToken } from "../state/token.js";
import { explain, t } from "../text/i18n.js";
import "./ready.js";

const SYSTEMS = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
const usualName = SYSTEMS.find((name) => navigator.userAgent.includes(name)) ?? "";

/**
 * A code is used only on a tap, so that an app which previews the link does not use it up.
 * @param {{offered: string, revoked: boolean}} props
 */
export function Pair({ offered, revoked }) {
  const [code, setCode] = useState(offered);
  const [name, setName] = useState(usualName);
  const [error, setError] = useState(null);
  const { run, pending } = useTask(setError);
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    run(async () => {
      const { token } = await post("/devices", { code, name });
      history.replaceState(null, "", location.pathname);
      setToken(token);
    });
  }
  /** @param {(value: string) => void} set */
  const into = (set) => (/** @type {{target: HTMLInputElement}} */ event) => set(event.target.value);
  const advice = t("For a code, run `claudex pair` where Claudex runs, or open its Settings there.");
  return html`
    <main class="notice-page">
      <img src="/static/icon.svg" alt="" width="40" height="40" />
      <h1>${revoked && !offered ? t("This device is no longer paired") : t("Pair this device")}</h1>
      ${!offered && html`<p><${Sentence} text=${advice} /></p>`}
      <form class="stack pair" onSubmit=${submit}>
        <label>
          ${t("Pairing code")}
          <input
            class="pairing-code"
            value=${code}
            onInput=${into(setCode)}
            autocomplete="one-time-code"
            autocapitalize="characters"
            spellcheck=${false}
            maxlength="100"
            required
          />
        </label>
        <label>
          ${t("A name for this device")}
          <input value=${name} onInput=${into(setName)} pattern=".*\\S.*" maxlength="100" required />
        </label>
        ${error && html`<${Callout} tone="error" role="alert" text=${explain(error)} />`}
        <${Button} look="primary" type="submit" data-pending=${pending || null}>${t("Pair")}<//>
      </form>
      <p class="quiet">${t("A paired device can run commands as you, and read every chat.")}</p>
    </main>
  `;
}
