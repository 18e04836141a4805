// The header of a chat: its title, the ways to its panels, and what can be done with it whole.

import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { download, patch, remove } from "../state/api.js";
import { can, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { attempt, layout, openDialog, tell, togglePanel } from "../state/overlays.js";
import { openChat, route } from "../state/route.js";
import { thread } from "../state/thread.js";
import { titled } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Header } from "./Header.js";

export function ChatHeader() {
  const chat = useCell(thread, (state) => state.chat);
  const project = useCell(choice, (how) => how.project);
  const compacts = useCell(choice, (how) => can(how.provider, "compact"));
  const { fresh, section } = useCell(route);
  const { panel } = useCell(layout);
  const untitled = section === "inbox" ? t("Inbox") : t("New chat");
  const opener = (name, icon, label) => html`
    <${Button}
      id="open-${name}"
      icon=${icon}
      label=${label}
      aria-expanded=${panel === name}
      onClick=${() => togglePanel(name)}
    />
  `;
  return html`
    <${Header}
      title=${titled(chat?.title) || (fresh ? untitled : "Claudex")}
      tag=${chat?.archived && t("Archived")}
      menu=${chat && { label: t("Chat menu"), items: menuItems(chat, compacts) }}
    >
      ${project && opener("changes", "diff", t("Changes"))}
      ${opener("events", "events", t("Event stream"))}
    <//>
  `;
}

function menuItems(chat, compacts) {
  const path = `/chats/${chat.chatId}`;
  const save = (format, ending) => () =>
    download(`${path}/export`, { format }, `${chat.title || chat.chatId}.${ending}`);

  const offerRemoval = (why) =>
    attempt(async () => (await import("../worktrees/offer.js")).offerRemoval(chat.chatId, why));

  async function archive() {
    await patch(path, { archived: !chat.archived });
    tell(chat.archived ? t("The chat is back in the list.") : t("The chat is archived."));
    if (!chat.archived) await offerRemoval(t("The chat is archived."));
  }
  const confirmDelete = () =>
    openDialog("Confirm", {
      title: t("Delete this chat?"),
      text: t("“{title}” and all its branches will be gone for good.", { title: chat.title }),
      action: t("Delete"),
      async onConfirm() {
        await remove(path);
        openChat(null, { replace: true });
        offerRemoval(t("The chat is deleted."));
      },
    });

  const handsBack = providers("sessions").length > 0;
  return [
    ["edit", t("Rename"), () => openDialog("Rename", { chat })],
    ["read", t("Preview the handoff"), () => openDialog("HandoffPreview")],
    compacts && ["compact", t("Compact"), () => openDialog("Compact")],
    handsBack && ["command", t("Hand back to a terminal"), () => openDialog("HandBack")],
    ["export", t("Export as Markdown"), save("markdown", "md")],
    ["export", t("Export as JSON"), save("json", "json")],
    ["archive", chat.archived ? t("Unarchive") : t("Archive"), archive],
    ["trash", t("Delete"), confirmDelete],
  ].filter(Boolean);
}
