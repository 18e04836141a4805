// The service worker: shows a push, and opens its place on a tap. It handles no request and keeps
// no token, so the page always comes from the server.

/**
 * What this file uses of a worker's scope, whose types cannot be loaded beside a window's.
 * @typedef {{focused: boolean, url: string, focus(): Promise<unknown>, postMessage(data: object): void}} Tab
 * @typedef {{waitUntil(work: Promise<unknown>): void}} Lasting
 * @typedef {Lasting & {data: {json(): Record<string, string>}}} Push
 * @typedef {Lasting & {notification: Notification}} Tap
 * @typedef {object} Scope
 * @property {ServiceWorkerRegistration} registration
 * @property {{matchAll(which: object): Promise<Tab[]>, openWindow(url: string): Promise<unknown>}} clients
 * @property {() => void} skipWaiting
 * @property {() => void} oninstall
 * @property {(event: Push) => void} onpush
 * @property {(event: Tap) => void} onnotificationclick
 */

const scope = /** @type {Scope} */ (/** @type {unknown} */ (self));

scope.oninstall = () => scope.skipWaiting();

// Each push must be shown, or the browser ends the subscription. A place keeps only its newest.
scope.onpush = (/** @type {Push} */ event) => {
  const { title, body, path } = event.data.json();
  const options = { body, tag: path, renotify: true, icon: "/static/inbox/icon-192.png" };
  event.waitUntil(scope.registration.showNotification(title, options));
};

scope.onnotificationclick = (/** @type {Tap} */ event) => {
  event.notification.close();
  event.waitUntil(openPlace(event.notification.tag));
};

/**
 * A page that is open goes there by itself, with no reload.
 * @param {string} path
 */
async function openPlace(path) {
  const tabs = await scope.clients.matchAll({ type: "window", includeUncontrolled: true });
  const tab = tabs.find(({ url }) => new URL(url).pathname === path) ?? tabs[0];
  if (!tab) return scope.clients.openWindow(path);
  tab.postMessage({ path });
  return tab.focus();
}
