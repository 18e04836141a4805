// The sidebar: ways to begin and to find, the chats, and the state of each engine.

import { Button } from "../controls/Button.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { crowded, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { chats, showArchived } from "../state/chats.js";
import { inbox } from "../state/inbox.js";
import { openDialog, uncover } from "../state/overlays.js";
import { go } from "../state/route.js";
import { t } from "../text/i18n.js";
import { ChatList } from "./ChatList.js";
import { useCoverFocus } from "./cover.js";
import { EngineStatus } from "./EngineStatus.js";
import { keysFor, newChat } from "./shortcuts.js";

const Statuses = onDemand("engines/Statuses");

export function Sidebar() {
  const archived = useCell(chats, (state) => state.archived);
  const region = useCoverFocus("open-sidebar");
  const needed = useCell(inbox, (items) => items.length);
  const open = (path) => () => {
    go(path);
    uncover();
  };
  const search = () => openDialog("Search");
  const opener = (name, icon, label) =>
    html`<${Button} icon=${icon} label=${label} onClick=${() => openDialog(name)} />`;
  return html`
    <nav ref=${region} class="sidebar" aria-label=${t("Chats")} tabindex="-1">
      <div class="brand">
        <img src="/static/icon.svg" alt="" width="22" height="22" />
        <span class="grow">Claudex</span>
        <${Button} look="narrow-only" icon="close" label=${t("Close")} onClick=${uncover} />
      </div>
      <div class="sidebar-actions">
        <${Button} icon="plus" data-keys=${keysFor("new")} onClick=${() => newChat(null)}>
          ${t("New chat")}
        <//>
        <${Button} icon="inbox" data-count=${needed || null} onClick=${open("/inbox")}>
          ${t("Inbox")}
        <//>
        <${Button} icon="search" data-keys=${keysFor("search")} onClick=${search}>
          ${t("Search")}
        <//>
        <${Button} icon="folder" onClick=${() => openDialog("Folders", { onPick: newChat })}>
          ${t("Open a folder")}
        <//>
        <${Button} icon="site" onClick=${open("/builds")}>${t("Build a site")}<//>
      </div>
      <${ChatList} />
      <div class="engines">
        ${crowded()
          ? html`<${Statuses} />`
          : providers().map((provider) => html`<${EngineStatus} provider=${provider} />`)}
      </div>
      <div class="row sidebar-tools">
        ${opener("Settings", "settings", t("Settings"))}
        ${opener("Usage", "chart", t("Usage"))}
        ${opener("Import", "import", t("Import"))}
        <${Button}
          icon="archive"
          label=${t("Archived chats")}
          aria-pressed=${archived}
          onClick=${() => showArchived(!archived)}
        />
        <span class="grow" />
        ${opener("Shortcuts", "keyboard", t("Keyboard shortcuts"))}
      </div>
    </nav>
  `;
}
