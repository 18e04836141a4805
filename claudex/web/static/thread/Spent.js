// A turn whose engine is spent: who resets when, the ways on, and the wait for a reset.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { focusComposer } from "../controls/keys.js";
import { html } from "../html.js";
import { begin, post, remove } from "../state/api.js";
import { NAMES, others, setup } from "../state/catalog.js";
import { picks } from "../state/choice.js";
import { openDialog } from "../state/overlays.js";
import { settings } from "../state/settings.js";
import { here } from "../state/turns.js";
import { moment } from "../text/format.js";
import { say, t } from "../text/i18n.js";
import { More, Retry } from "./Retry.js";

/**
 * @typedef {{provider: string, resetsAt: number | null}} Limit
 * @typedef {{message: string, template: string, params: Record<string, string>}} Words
 * @typedef {Words & {resetsAt: number | null, detail: string, spent?: Limit[]}} Failure
 * @typedef {{turnId: string, provider: string, error: Failure}} Refused
 */

/** @param {{turn: Refused, open: boolean}} props If it is `open`, the turn can still go on. */
export function Spent({ turn, open }) {
  const { error } = turn;
  const own = { provider: turn.provider, resetsAt: error.resetsAt };
  const spent = error.spent?.length ? error.spent : [own];
  const single = own.resetsAt && t("Resets: {time}", { time: moment(own.resetsAt) });
  const note = spent.length > 1 ? spent.map(line) : single;
  return html`
    <${Callout} tone="error" text=${say(error)} note=${note} detail=${error.detail}>
      ${open && ways(turn, spent)}
    <//>
  `;
}

/** @param {{wait: {provider: string, until: number}}} props */
export function Waiting({ wait }) {
  const cancel = async () => {
    await remove(here("/wait"));
    focusComposer();
  };
  const fields = { name: NAMES[wait.provider], time: moment(wait.until) };
  return html`
    <${Callout}
      role="status"
      note=${t("{name} carries on at {time}.", fields)}
      text=${t("Waiting for the reset. Sending a message or changing branch ends the wait.")}
    >
      <${Button} look="outline" onClick=${cancel}>${t("Cancel")}<//>
    <//>
  `;
}

/** @param {Limit} limit */
function line({ provider, resetsAt }) {
  const name = NAMES[provider];
  const words = resetsAt
    ? t("{name} resets: {time}", { name, time: moment(resetsAt) })
    : t("{name}: no reset time is known", { name });
  return html`<span class="own-line">${words}</span>`;
}

/** @type {(turn: Refused, spent: Limit[]) => unknown} */
function ways(turn, spent) {
  const { turnId } = turn;
  const still = spent.filter(({ resetsAt }) => !resetsAt || resetsAt * 1_000 > Date.now());
  const free = others(turn.provider).filter((id) => still.every(({ provider }) => provider !== id));
  /** @param {string} id Whether failover could go there unasked. */
  const listed = (id) => [id, turn.provider].every((each) => setup.value.failover.includes(each));
  const failover = free.length === 0 || Boolean(settings.value.failover);
  const allowed = still.filter(
    ({ provider }) => (failover && listed(provider)) || provider === turn.provider,
  );
  /** @param {string} provider */
  const moveTo = (provider) => html`
    <${Button}
      look=${provider === free[0] && listed(provider) ? "primary" : "outline"}
      data-engine=${provider}
      onClick=${() => begin(here("/failover"), { turnId, provider, picks: picks() })}
    >
      ${t("Continue with {name}", { name: NAMES[provider] })}
    <//>
  `;
  const wait = async () => {
    await post(here("/wait"), { turnId, failover, picks: picks() });
    focusComposer();
  };
  return html`
    ${free.length > 2
      ? [moveTo(free[0]), html`<${More} look="outline">${free.slice(1).map(moveTo)}<//>`]
      : free.map(moveTo)}
    ${allowed.some(({ resetsAt }) => resetsAt) &&
    html`
      <${Button} look=${free.length ? "outline" : "primary"} onClick=${wait}>
        ${t("Wait for the reset")}
      <//>
    `}
    <${Retry} turn=${turn} look="outline" alone />
    ${free.some(listed) &&
    !settings.value.failover &&
    html`
      <${Button} look="outline" onClick=${() => openDialog("Settings")}>
        ${t("Do this automatically…")}
      <//>
    `}
  `;
}
