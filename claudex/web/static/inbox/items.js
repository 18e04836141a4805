// What an item is called and where it leads, in the inbox and in a notification.

import { t } from "../text/i18n.js";

/** @param {import("./Inbox.js").Item} item */
export const pathOf = ({ chatId, buildId }) => (buildId ? `/build/${buildId}` : `/chat/${chatId}`);

export const headings = () => ({
  approval: t("Needs your approval"),
  question: t("Has a question for you"),
  finished: t("Finished"),
  failed: t("Failed"),
  interrupted: t("Cut short by a restart"),
  wait: t("Waiting for a reset"),
});
