// What a chat shows before its first message: what this is, and in the demo how to go live.

import { Command } from "../controls/Command.js";
import { html } from "../html.js";
import { NAMES, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { connection } from "../state/socket.js";
import { baseName } from "../text/format.js";
import { language, t } from "../text/i18n.js";

export function Welcome() {
  const project = useCell(choice, (how) => how.project);
  const demo = useCell(connection, ({ mode }) => mode === "demo");
  const all = providers();
  const names = all.map((provider) => NAMES[provider]);
  const last = names.pop() ?? "";
  const first = new Intl.ListFormat(language.value, { style: "narrow" }).format(names);
  const [title, text] = project
    ? [
        t("Work in {name}", { name: baseName(project) }),
        t("Either engine can work in this folder, and each is told what the other did."),
      ]
    : [
        all.length === 2 ? t("One conversation, two engines") : t("One conversation, any engine"),
        t("Switch between {first} and {last} at any turn. Each is told what it missed.", {
          first,
          last,
        }),
      ];
  return html`
    <div class="welcome">
      <svg class="crossing" viewBox="0 0 168 48" aria-hidden="true">
        <path data-engine=${all[0]} d="M6 8h46c32 0 32 32 64 32h46" />
        <path data-engine=${all[1]} d="M6 40h46c32 0 32-32 64-32h46" />
        <circle cx="84" cy="24" r="7" />
      </svg>
      <h2>${title}</h2>
      <p>${text}</p>
      ${demo &&
      html`
        <div class="go-live stack">
          <p>${t("This is the demo: replies are simulated. To go live, stop it and run:")}</p>
          <${Command} text="claudex serve --live" />
        </div>
      `}
    </div>
  `;
}
