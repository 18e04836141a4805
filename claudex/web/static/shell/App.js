// The page's frame: which regions there are, and what replaces them when it cannot go on.

import { useEffect, useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { Composer } from "../composer/Composer.js";
import { focusComposer } from "../controls/keys.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { catalog } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { inbox } from "../state/inbox.js";
import { dialog, layout, uncover } from "../state/overlays.js";
import { route } from "../state/route.js";
import { connection } from "../state/socket.js";
import { language, t } from "../text/i18n.js";
import { Thread } from "../thread/Thread.js";
import { Announcer } from "./Announcer.js";
import { ChatHeader } from "./ChatHeader.js";
import { Crash } from "./Crash.js";
import { listenForShortcuts } from "./shortcuts.js";
import { Sidebar } from "./Sidebar.js";
import { Toast } from "./Toast.js";

const Builds = onDemand("builds/Builds");
const Gate = onDemand("shell/Gate");
const Inbox = onDemand("inbox/Inbox");
const Panel = onDemand("shell/Panel");

export function App() {
  const [crash] = useErrorBoundary((error) => console.error(error));
  const locked = useCell(connection, ({ status }) => status === "locked");
  const offline = useCell(connection, ({ status }) => status === "offline");
  const engines = useCell(catalog);
  const code = useCell(language);
  const open = useCell(dialog);
  if (crash) return html`<${Crash} error=${crash} />`;
  if (locked) return html`<${Gate} />`;
  if (!engines && !offline) return null;
  // A change of language or engines starts the frame anew, as most of it is spared other redraws.
  return html`
    <${Frame} key=${JSON.stringify([code, engines])} />
    ${open ? html`<${open.View} ...${open.props} />` : html`<${Toast} />`}
    <${Announcer} />
  `;
}

function Frame() {
  const { chatId, builds, buildId, section } = useCell(route);
  const needed = useCell(inbox, (items) => items.length > 0);
  const plain = useCell(choice, ({ project }) => !project);
  const View = section === "inbox" || (!section && needed && plain) ? Inbox : Thread;
  const { narrow, sidebar, panel } = useCell(layout);
  useLayoutEffect(listenForShortcuts, []);
  useEffect(() => route.subscribe(uncover), []);
  const aside = !builds && panel;
  const covered = narrow && Boolean(sidebar || aside);
  const chat = html`
    <${ChatHeader} />
    <${View} key="thread ${chatId}" chatId=${chatId} />
    <${Composer} key="composer ${chatId}" chatId=${chatId} />
  `;
  return html`
    <div class="frame">
      <button class="skip" inert=${covered} onClick=${focusComposer}>
        ${t("Skip to the composer")}
      </button>
      ${sidebar && html`<${Sidebar} />`}
      ${covered && html`<div class="scrim" onClick=${uncover} />`}
      <div class="column" inert=${covered}>
        ${builds ? html`<${Builds} buildId=${buildId} />` : chat}
      </div>
      ${aside && html`<${Panel} name=${panel} />`}
    </div>
  `;
}
