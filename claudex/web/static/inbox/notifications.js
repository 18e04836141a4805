// What "Notify me" loads: Web Push or, where there is none, notifications from a hidden tab.

import { inbox } from "../state/inbox.js";
import { go } from "../state/route.js";
import { settings } from "../state/settings.js";
import { t } from "../text/i18n.js";
import { pathOf } from "./items.js";
import { push } from "./push.js";

const loadedAt = Date.now() / 1000;

let known = new Set(listed().map(({ itemId }) => itemId));

inbox.subscribe(() => {
  const news = listed().filter(({ itemId }) => !known.has(itemId));
  known = new Set(listed().map(({ itemId }) => itemId));
  const allowed = settings.value.notify && window.Notification?.permission === "granted";
  if (!allowed || !document.hidden || push.value.state === "on") return;
  for (const item of news.filter(({ approval, at }) => approval || at > loadedAt)) {
    const body = item.approval ? t("Needs your answer") : t("Turn ended");
    // The tag makes one notification of those from several tabs.
    new Notification(item.title, { body, tag: pathOf(item) }).onclick = () => {
      window.focus();
      go(pathOf(item));
    };
  }
});

/** @returns {import("./Inbox.js").Item[]} */
function listed() {
  return inbox.value;
}
