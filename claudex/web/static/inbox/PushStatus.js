// Under "Notify me": whether notifications also come while the page is closed, and a way to try.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { say, t } from "../text/i18n.js";
import { push } from "./push.js";

/** @typedef {{host: string, problem: Parameters<typeof say>[0] | null}} Trial */

export function PushStatus() {
  const { state, error } = useCell(push);
  const [trials, setTrials] = useState(/** @type {Trial[]} */ ([]));
  const cause = error && (error.words ? say(error.words) : error.message);
  /** @type {Record<string, string>} */
  const words = {
    pending: t("Setting up push…"),
    on: t("Push is on: they also come while Claudex is closed here."),
    unsupported: t("This browser has no push, so they come only while this page is open."),
    failed: t("Push could not be set up, so they come only while this page is open. {cause}", {
      cause,
    }),
  };
  /** @param {Trial} trial */
  const outcome = ({ host, problem }) => (problem ? say(problem) : t("Sent to {host}.", { host }));
  const test = async () => setTrials((await post("/push/test")).trials);
  return html`
    <div class="setting">
      <small class="grow" role="status">
        ${trials.length > 0 ? trials.map(outcome).join(" ") : words[state]}
      </small>
      ${state === "on" && html`<${Button} look="outline" onClick=${test}>${t("Send a test")}<//>`}
    </div>
  `;
}
