// Each engine in full: its program, who is billed, its allowances, and what is wrong with it.

import { Allowance } from "../controls/Allowance.js";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Command } from "../controls/Command.js";
import { Sentence } from "../controls/Sentence.js";
import { AddButton, RemoveButton, Setup } from "../engines/Setup.js";
import { html } from "../html.js";
import { find, NAMES, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { allowances, checkEngine, useEngine } from "../state/engines.js";
import { connection } from "../state/socket.js";
import { say, t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

export function Engines() {
  const { mode } = useCell(connection);
  const check = () => Promise.all(providers().map(checkEngine));
  const footer = html`
    <${AddButton} />
    <${Button} look="outline" onClick=${check}>${t("Check again")}<//>
  `;
  const fromCheckout = t("In a checkout, run `make run LIVE=1`. Live chats are kept apart.");
  return html`
    <${Dialog} title=${t("Engines")} footer=${footer}>
      ${mode === "demo" &&
      html`
        <p>${t("This is the demo: replies are simulated. To go live, stop it and run:")}</p>
        <${Command} text="claudex serve --live" />
        <p class="quiet"><${Sentence} text=${fromCheckout} /></p>
      `}
      <${Setup} />
      ${providers().map((provider) => html`<${Engine} key=${provider} provider=${provider} />`)}
    <//>
  `;
}

function Engine({ provider }) {
  const engine = useEngine(provider);
  const windows = useCell(allowances)[provider] ?? [];
  const { program, version, billing, defaultModel, problem, simulated } = engine ?? {};
  const meters = windows.map((allowance) => html`<${Allowance} allowance=${allowance} />`);
  const facts = [
    [t("Billed"), billing && say(billing)],
    [t("Allowance"), windows.length ? meters : t("Not reported yet")],
    [t("Default model"), defaultModel],
    [t("Version"), version],
    [t("Program"), !simulated && program],
  ];
  const row = ([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`;
  return html`
    <div class="engine-facts stack" data-engine=${provider}>
      <div class="row">
        <h3 class="engine-name grow">${NAMES[provider]}</h3>
        ${find(provider)?.added && html`<${RemoveButton} provider=${provider} />`}
      </div>
      ${problem &&
      html`<${Callout} tone="warning" text=${say(problem)} detail=${problem.detail} />`}
      ${engine ? html`<dl class="facts">${facts.map(row)}</dl>` : html`<p>${t("Checking…")}</p>`}
    </div>
  `;
}
