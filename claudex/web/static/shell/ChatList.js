// The chats, grouped by project, each marked if it is running, waiting or has news.

import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { chats, loadMoreChats, showArchived } from "../state/chats.js";
import { unread } from "../state/inbox.js";
import { uncover } from "../state/overlays.js";
import { followLink, pathOf, route } from "../state/route.js";
import { baseName, projectOf, titled } from "../text/format.js";
import { t } from "../text/i18n.js";
import { newChat } from "./shortcuts.js";

export function ChatList() {
  const { list, loaded, hasMore, archived } = useCell(chats);
  const news = useCell(unread);
  const { chatId } = useCell(route);
  const group = ([project, members]) => {
    const name = project ? baseName(project) : t("Plain chats");
    const label = t("Start a chat in {name}", { name });
    return html`
      <div key=${project} class="chat-group">
        <div class="row">
          <h2 class="clip grow" title=${project}>${name}</h2>
          ${project &&
          html`<${Button} icon="plus" label=${label} onClick=${() => newChat(project)} />`}
        </div>
        <ul>
          ${members.map((chat) => row(chat, chat.chatId === chatId, news.includes(chat.chatId)))}
        </ul>
      </div>
    `;
  };
  const leave = () => showArchived(false);
  const nothing = archived ? t("No chat is archived.") : t("Your chats will be listed here.");
  return html`
    <div class="chat-list">
      ${archived && html`<${Button} icon="left" onClick=${leave}>${t("Leave the archive")}<//>`}
      ${[...Map.groupBy(list, (chat) => projectOf(chat) ?? "")].map(group)}
      ${list.length === 0 && html`<p class="quiet">${loaded ? nothing : t("Loading…")}</p>`}
      ${hasMore && html`<${Button} onClick=${loadMoreChats}>${t("Show older chats")}<//>`}
    </div>
  `;
}

function row(chat, open, isUnread) {
  const [mark, meaning] =
    (chat.waiting && ["waiting", t("Needs your answer")]) ||
    (chat.busy && ["running", t("Running")]) ||
    (isUnread && ["unread", t("Turn ended")]) ||
    [];
  function follow(event) {
    followLink(event);
    uncover();
  }
  return html`
    <li key=${chat.chatId}>
      <a href=${pathOf(chat.chatId)} aria-current=${open ? "page" : null} onClick=${follow}>
        <span class="clip grow" dir="auto">${titled(chat.title) || t("Untitled")}</span>
        ${mark &&
        html`<span class="mark ${mark}" role="img" aria-label=${meaning} title=${meaning} />`}
      </a>
    </li>
  `;
}
