// What needs the user, across chats and builds: answers first, then what has ended, then waits.

import { useRef } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Sentence } from "../controls/Sentence.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { post, remove } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { inbox } from "../state/inbox.js";
import { followLink } from "../state/route.js";
import { baseName, moment } from "../text/format.js";
import { addPhrases, plural, say, t } from "../text/i18n.js";
import { headings, pathOf } from "./items.js";

/**
 * @typedef {object} Item
 * @property {string} itemId
 * @property {keyof ReturnType<typeof headings>} kind
 * @property {number} at
 * @property {string} provider
 * @property {string} title
 * @property {string} text
 * @property {string | null} chatId
 * @property {string | null} buildId
 * @property {string | null} project
 * @property {{form: object | null} | null} approval
 * @property {Parameters<typeof say>[0] | null} error
 * @property {number | null} until
 */

const Approval = onDemand("thread/Approval");
const Form = onDemand("thread/Form");

const styles = new Promise((resolve) => {
  const link = { rel: "stylesheet", href: "/static/styles/inbox.css" };
  const events = { onload: resolve, onerror: resolve };
  document.head.append(Object.assign(document.createElement("link"), link, events));
});

await Promise.all([styles, addPhrases("inbox")]);

export function Inbox() {
  /** @type {Item[]} */
  const items = useCell(inbox);
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const asking = useArrivalOrder(items.filter((item) => item.approval));
  const ended = items.filter((item) => !item.approval && !item.until);
  const waits = items.filter((item) => item.until);

  /** @type {(label: string, request: () => Promise<unknown>, icon?: string) => unknown} */
  function action(label, request, icon) {
    // The pressed button is about to go.
    const press = () => request().then(() => main.current?.focus());
    return icon
      ? html`<${Button} icon=${icon} label=${label} onClick=${press} />`
      : html`<${Button} look="outline" onClick=${press}>${label}<//>`;
  }
  /** @param {Item[]} alike Those of one chat or build, newest first. */
  function ending([item, ...earlier]) {
    const { chatId, buildId, kind, error, text } = item;
    const more = plural(earlier.length, "{count} earlier turn", "{count} earlier turns");
    const words = html`
      <b data-kind=${kind}>${headings()[kind]}</b> ${error ? html`<${Sentence} text=${say(error)} />` : text}
    `;
    const seen = action(t("Mark as seen"), () => post("/inbox/seen", { chatId, buildId }), "check");
    return row(item, words, seen, earlier.length > 0 && more);
  }
  /** @param {Item} item */
  function wait(item) {
    const fields = { name: NAMES[item.provider], time: moment(item.until) };
    const cancel = action(t("Cancel"), () => remove(`/chats/${item.chatId}/wait`));
    return row(item, t("{name} carries on at {time}.", fields), cancel);
  }
  const allSeen = action(t("Mark all as seen"), () => post("/inbox/seen"));
  return html`
    <main ref=${main} class="inbox" tabindex="0" aria-label=${t("Inbox")}>
      ${section(t("Needs your answer"), asking.map(question))}
      ${section(t("Not yet seen"), [...Map.groupBy(ended, pathOf).values()].map(ending), allSeen)}
      ${section(headings().wait, waits.map(wait))}
      ${items.length === 0 &&
      html`
        <div class="welcome">
          <h2>${t("Nothing needs you")}</h2>
          <p>${t("Questions, and turns that end while you are away, are listed here.")}</p>
        </div>
      `}
    </main>
  `;
}

/**
 * A new card goes last, so that it cannot slide under a finger that was about to allow another.
 * @param {Item[]} items
 */
function useArrivalOrder(items) {
  const order = useRef(/** @type {string[]} */ ([]));
  const byId = new Map(items.map((item) => [item.itemId, item]));
  order.current = [...new Set([...order.current, ...byId.keys()])].filter((id) => byId.has(id));
  return order.current.flatMap((id) => byId.get(id) ?? []);
}

/** @type {(heading: string, rows: unknown[], action?: unknown) => unknown} */
function section(heading, rows, action) {
  if (rows.length === 0) return null;
  return html`
    <section>
      <div class="row"><h2 class="grow">${heading}</h2>${action}</div>
      <ul>${rows}</ul>
    </section>
  `;
}

/** @param {Item} item */
function question(item) {
  const { itemId, chatId, approval, project } = item;
  const Card = approval?.form ? Form : Approval;
  return html`
    <li key=${itemId} class="stack" data-engine=${item.provider}>
      ${source(item)}
      <${Card} approval=${{ ...approval, chatId }} project=${project} />
    </li>
  `;
}

/** @type {(item: Item, words: unknown, action: unknown, more?: string | false) => unknown} */
function row(item, words, action, more) {
  return html`
    <li key=${pathOf(item)} class="inbox-row" data-engine=${item.provider}>
      <div class="grow">
        ${source(item, more)}
        <p class="inbox-words" dir="auto">${words}</p>
      </div>
      ${action}
    </li>
  `;
}

/** @type {(item: Item, more?: string | false) => unknown} */
function source(item, more) {
  const { title, provider, project, buildId, at } = item;
  const facts = [buildId && t("Site"), project && baseName(project), moment(at), more];
  return html`
    <p class="inbox-source">
      <a class="clip" dir="auto" href=${pathOf(item)} onClick=${followLink}>
        ${title || t("Untitled")}
      </a>
      <span class="engine-name">${NAMES[provider]}</span>
      <span class="quiet clip">${facts.filter(Boolean).join(" · ")}</span>
    </p>
  `;
}
