// The keys that work everywhere on the page. The shortcut sheet is drawn from this same table.

import { focusComposer, hasCommandKey, isComposing, isMac } from "../controls/keys.js";
import { announce } from "../state/attention.js";
import { after, NAMES } from "../state/catalog.js";
import { choice, chooseEngine } from "../state/choice.js";
import { startChatIn } from "../state/launch.js";
import * as overlays from "../state/overlays.js";
import { thread } from "../state/thread.js";
import { stop } from "../state/turns.js";
import { t } from "../text/i18n.js";

/** Each is pressed with Ctrl, or ⌘ on a Mac. */
export const SHORTCUTS = {
  new: { key: "o", shift: true, label: () => t("New chat"), run: () => newChat(null) },
  search: { key: "k", label: () => t("Search"), run: () => overlays.openDialog("Search") },
  engine: { key: "j", label: () => t("Switch engine"), run: switchEngine },
  stop: { key: ".", label: () => t("Stop"), run: () => thread.value.chat?.busy && stop() },
  focus: { key: "i", label: () => t("Go to the open approval, or the composer"), run: goToWork },
  sidebar: { key: "\\", label: () => t("Sidebar"), run: overlays.toggleSidebar },
  sheet: {
    key: "/",
    label: () => t("Keyboard shortcuts"),
    run: () => overlays.openDialog("Shortcuts"),
  },
};

export function spellKeys(key, shift) {
  return isMac ? `${shift ? "⇧" : ""}⌘${key}` : `Ctrl+${shift ? "Shift+" : ""}${key}`;
}

export const keysFor = (name) =>
  spellKeys(SHORTCUTS[name].key.toUpperCase(), SHORTCUTS[name].shift);

export function newChat(project) {
  startChatIn(project);
  overlays.uncover();
  requestAnimationFrame(focusComposer);
}

export function listenForShortcuts() {
  addEventListener("keydown", press);
  return () => removeEventListener("keydown", press);
}

function press(event) {
  if (event.defaultPrevented || isComposing(event) || overlays.dialog.value) return;
  if (event.key === "Escape") {
    overlays.toast.set(null);
    return overlays.uncover();
  }
  const typing = event.target.matches("input, textarea, select");
  const found = event.key === "?" && !typing ? SHORTCUTS.sheet : match(event);
  if (!found) return;
  event.preventDefault();
  overlays.attempt(found.run);
}

function match(event) {
  if (!hasCommandKey(event) || event.altKey) return null;
  // Some layouts need Shift for punctuation, so it tells only letters apart.
  const fits = ({ key, shift = false }) =>
    key === event.key.toLowerCase() && (shift === event.shiftKey || !/[a-z]/.test(key));
  return Object.values(SHORTCUTS).find(fits);
}

function switchEngine() {
  const provider = after(choice.value.provider);
  chooseEngine(provider);
  announce(NAMES[provider]);
}

function goToWork() {
  const approval = document.querySelector(".approval.open");
  if (approval && !approval.contains(document.activeElement)) approval.focus();
  else focusComposer();
}
