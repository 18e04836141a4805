// The turns of a handoff in the exact words that the engine gets, each marked with its fate.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Diff } from "../controls/Diff.js";
import { Fold } from "../controls/Fold.js";
import { html } from "../html.js";
import { NAMES } from "../state/engines.js";
import { t } from "../text/i18n.js";

const PAGE = 100;
const OPEN_UP_TO = 6;

export function Exchanges({ exchanges }) {
  const [count, setCount] = useState(PAGE);
  if (exchanges.length === 0) {
    return html`<p class="quiet">${t("Nothing to carry: its own session holds the chat.")}</p>`;
  }
  const fates = { whole: t("Whole"), summarised: t("Summarised"), left_out: t("Left out") };
  const show = (exchange) => {
    const { turnId, prompt, fate, cutShort, shortened } = exchange;
    const marks = [
      fate !== "whole" && (fates[fate] ?? fate),
      shortened && t("Shortened"),
      cutShort && t("Cut short"),
    ].filter(Boolean);
    const summary = html`
      <span class="clip grow">${prompt.slice(0, 200)}</span>
      <span class="tag" data-changed=${marks.length > 0}>${marks.join(" · ") || fates.whole}</span>
    `;
    const open = fate === "whole" && exchanges.length <= OPEN_UP_TO;
    return html`
      <${Fold} key=${turnId} class="exchange card" summary=${summary} startOpen=${open}>
        <${Messages} ...${exchange} />
      <//>
    `;
  };
  return html`
    ${exchanges.slice(0, count).map(show)}
    ${exchanges.length > count &&
    html`<${Button} onClick=${() => setCount(count + PAGE)}>${t("Show more")}<//>`}
  `;
}

function Messages({ prompt, attachments = [], intro, steps, reply, provider, cutShort }) {
  const [count, setCount] = useState(PAGE);
  // A record from before replies were carried in steps has only its text.
  const replied = steps.length === 0 && reply ? [{ type: "text", text: reply }] : steps;
  const all = intro ? [{ type: "note", text: intro }, ...replied] : replied;
  const speakers = {
    text: NAMES[provider] ?? t("Reply"),
    call: t("Tool"),
    note: "Claudex",
    steer: t("You, meanwhile"),
  };
  const tag = ({ name, kind, shrunk }) =>
    html`<span class="tag">${name}${shrunk && kind !== "image" && ` · ${t("Shortened")}`}</span>`;
  const show = (step) => html`
    <dt>${speakers[step.type]}</dt>
    <dd data-step=${step.type}>${step.type === "call" ? html`<${Call} ...${step} />` : step.text}</dd>
  `;
  return html`
    <dl>
      <dt>${t("Prompt")}</dt>
      <dd>${prompt}${attachments.map(tag)}</dd>
      ${all.slice(0, count).map(show)}
    </dl>
    ${all.length > count &&
    html`<${Button} onClick=${() => setCount(count + PAGE)}>${t("Show more")}<//>`}
    ${cutShort && html`<p class="quiet">${t("Text that it had not finished is not carried.")}</p>`}
  `;
}

function Call({ tool, name, input, diff, result, notes, failed }) {
  const summary = html`
    <span class="verb">${name || tool}</span>
    <code class="clip grow">${input.slice(0, 200)}</code>
  `;
  return html`
    <${Fold} class="action card" data-failed=${failed} summary=${summary}>
      <pre class="output" tabindex="0"><b>${input}</b>${result && `\n${result}`}</pre>
      ${diff && html`<${Diff} diff=${diff} />`}
      ${notes.map((note) => html`<p class="quiet">${note}</p>`)}
    <//>
  `;
}
