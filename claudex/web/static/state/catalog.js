// The engines that there are, as `GET /api/engines` lists them. The page knows none by name.

import { get } from "./api.js";
import { Cell } from "./cell.js";

/**
 * @typedef {"fork" | "compact" | "steer" | "pdf" | "sandbox" | "sessions"} Ability
 * @typedef {object} Engine
 * @property {string} provider
 * @property {string} name
 * @property {boolean} added
 * @property {string} login
 * @property {{light: string, dark: string}} colours
 * @property {Record<Ability, boolean>} abilities
 */

/** Holds the list, or null until it has been asked for. The page is drawn anew if it changes. */
export const catalog = new Cell(null);

/** Holds the `failover` order, and the `problems` in engines.toml. */
export const setup = new Cell({ failover: [], problems: [] });

const colours = new CSSStyleSheet();
document.adoptedStyleSheets.push(colours);

/** @returns {Engine[]} */
const listed = () => catalog.value ?? [];

/** @param {unknown} provider */
export const find = (provider) => listed().find((engine) => engine.provider === provider);

/** Each engine's name. A stored turn may be from one that has gone, which is shown by its id. */
export const NAMES = new Proxy(/** @type {Record<string, string>} */ ({}), {
  get: (_, provider) => find(provider)?.name ?? provider,
});

/** @type {(provider: string, ability: Ability) => boolean} */
export const can = (provider, ability) => Boolean(find(provider)?.abilities[ability]);

/** @param {Ability} [ability] Leaves out the engines that lack it. */
export const providers = (ability) =>
  listed()
    .map(({ provider }) => provider)
    .filter((provider) => !ability || can(provider, ability));

/** @param {string} provider As an option of a `Select`. */
export const asOption = (provider) => [provider, NAMES[provider]];

/** @param {string} provider A stored choice, which gives way if its engine has gone. */
export const orDefault = (provider, among = providers()) =>
  among.includes(provider) ? provider : (among[0] ?? "");

/** @param {string} provider The next in the list. */
export const after = (provider, among = providers()) =>
  among[(among.indexOf(provider) + 1) % among.length] ?? "";

/** Whether there are too many engines to show them all at once. */
export const crowded = () => listed().length > 3;

/** @param {string} provider Those that may take over from it come first. */
export function others(provider, among = providers()) {
  const order = setup.value.failover;
  const at = order.indexOf(provider);
  const all = new Set([...(at < 0 ? [] : [...order.slice(at), ...order]), ...among]);
  return [...all].filter((id) => id !== provider && among.includes(id));
}

/** If it fails, the page goes on with what it knows. */
export async function loadCatalog() {
  /** @type {{engines: Engine[]}} */
  const { engines, ...rest } = await get("/engines").catch(() => ({ engines: listed() }));
  setup.patch(rest);
  if (JSON.stringify(engines) === JSON.stringify(catalog.value)) return;
  const rules = engines.map(({ provider, colours: { light, dark } }) => {
    return `[data-engine=${CSS.escape(provider)}] { --engine: light-dark(${light}, ${dark}) }`;
  });
  colours.replaceSync(rules.join(""));
  catalog.set(engines);
}
