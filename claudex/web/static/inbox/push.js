// Keeps this browser's Web Push subscription in step with the server and with "Notify me".

import { get, post, remove } from "../state/api.js";
import { Cell } from "../state/cell.js";
import { inbox } from "../state/inbox.js";
import { go } from "../state/route.js";
import { settings } from "../state/settings.js";
import { isOnline, onEvent } from "../state/socket.js";
import { addPhrases, language } from "../text/i18n.js";
import { headings, pathOf } from "./items.js";

/** @typedef {{subscriptionId: string, endpoint: string}} Known */

/** `state` is `off`, `pending`, `on`, `unsupported` or `failed`, and `error` is why it failed. */
export const push = new Cell({ state: "off", error: null });

const supported = "serviceWorker" in navigator && "PushManager" in window;

await addPhrases("inbox");

if (supported) {
  navigator.serviceWorker.onmessage = ({ data }) => go(data.path);
  inbox.subscribe(closeStale);
}
onEvent((/** @type {{type: string}} */ { type }) => type === "hello" && synchronise());
language.subscribe(synchronise);
let wanted = false;
settings.follow(() => {
  if (wanted === settings.value.notify) return;
  wanted = settings.value.notify;
  synchronise();
});

async function synchronise() {
  if (!supported) return push.patch({ state: wanted ? "unsupported" : "off" });
  if (wanted && !isOnline()) return;
  if (push.value.state !== "on") push.patch({ state: wanted ? "pending" : "off" });
  // The tabs of a browser share one subscription.
  await navigator.locks.request("push", async () => {
    try {
      push.patch({ state: await (wanted ? subscribe() : unsubscribe()), error: null });
    } catch (error) {
      push.patch({ state: wanted ? "failed" : "off", error });
    }
  });
}

async function subscribe() {
  // If the user is still being asked, this waits for their answer.
  if (Notification.permission === "default") await Notification.requestPermission();
  await navigator.serviceWorker.register("/sw.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  /** @type {{publicKey: string, subscriptions: Known[]}} */
  const { publicKey, subscriptions } = await get("/push");
  let own = await pushManager.getSubscription();
  // One that the server lacks has expired, or was made for another key or by a revoked device.
  if (!subscriptions.some(({ endpoint }) => endpoint === own?.endpoint)) {
    await own?.unsubscribe();
    own = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  }
  await post("/push/subscriptions", { ...own?.toJSON(), headings: headings() });
  return "on";
}

/** The browser's end goes first: a server that cannot be reached finds out at its next push. */
async function unsubscribe() {
  const registration = await navigator.serviceWorker.getRegistration();
  const own = await registration?.pushManager.getSubscription();
  if (!own) return "off";
  await own.unsubscribe();
  /** @type {{subscriptions: Known[]}} */
  const { subscriptions } = await get("/push");
  const known = subscriptions.find(({ endpoint }) => endpoint === own.endpoint);
  if (known) await remove(`/push/subscriptions/${known.subscriptionId}`);
  return "off";
}

/** Takes back the notifications of what has been dealt with, here or on another device. */
async function closeStale() {
  if (!isOnline()) return;
  const registration = await navigator.serviceWorker.getRegistration();
  const shown = (await registration?.getNotifications()) ?? [];
  const listed = ["/inbox", ...inbox.value.map(pathOf)];
  for (const each of shown) if (!listed.includes(each.tag)) each.close();
}
