// The sheet of keyboard shortcuts.

import { html } from "../html.js";
import { keysFor, SHORTCUTS, spellKeys } from "../shell/shortcuts.js";
import { settings } from "../state/settings.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

export function Shortcuts() {
  const { enterSends } = settings.value;
  const rows = [
    [t("Send, or add to the queue"), enterSends ? "Enter" : spellKeys("Enter")],
    [t("New line"), enterSends ? "Shift+Enter" : "Enter"],
    [t("Steer the running turn"), "Alt+Enter"],
    [t("Stop and send"), spellKeys("Enter", true)],
    [t("Pick a command or skill, in a folder"), "/"],
    [t("Pick a file, in a folder"), "@"],
    ...Object.entries(SHORTCUTS).map(([name, { label }]) => [label(), keysFor(name)]),
    [t("Close"), "Esc"],
  ];
  const row = ([label, keys]) => html`<div><dt>${label}</dt><dd><kbd>${keys}</kbd></dd></div>`;
  return html`
    <${Dialog} title=${t("Keyboard shortcuts")}><dl class="facts">${rows.map(row)}</dl><//>
  `;
}
