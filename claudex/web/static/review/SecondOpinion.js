// Asks for a review: who gives it, what it is to look at, and whether the author mends in a loop.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Select } from "../controls/Select.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { begin } from "../state/api.js";
import { asOption, NAMES, others, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice, pickFor } from "../state/choice.js";
import { draft } from "../state/drafts.js";
import { useEngine } from "../state/engines.js";
import { closeDialog } from "../state/overlays.js";
import { thread } from "../state/thread.js";
import { here, sendDraft } from "../state/turns.js";
import { plural, t } from "../text/i18n.js";
import { showReply } from "./remarks.js";

const ROUNDS = [1, 2, 3, 4, 5];

/** The engine that last reviewed here, unless it has become the author. Otherwise the next. */
export function useReviewer() {
  const author = useCell(choice).provider;
  const isReview = (/** @type {any} */ turn) => turn.origin === "review" && !turn.error;
  const last = useCell(thread, ({ turns }) => turns.findLast(isReview)?.provider);
  return last !== author && providers().includes(last) ? last : others(author)[0];
}

/** @param {{provider: string} & Record<string, unknown>} fields */
export async function askForReview(fields) {
  await begin(here("/review"), { ...pickFor(fields.provider), ...fields });
  showReply();
}

/** @param {{base?: string}} props */
export function SecondOpinion({ base }) {
  const [begun, drafted] = [Boolean(thread.value.chat), Boolean(draft.value.text.trim())];
  const first = { provider: useReviewer(), model: "", focus: "", severity: "low" };
  const [how, setHow] = useState({ ...first, rounds: begun ? 0 : 3, write: !begun });
  const { provider, model, focus, rounds, severity } = how;
  const write = rounds > 0 && how.write;
  const author = { name: NAMES[choice.value.provider] };
  /** @type {{id: string, name: string}[]} */
  const models = useEngine(provider)?.models ?? [];

  async function start() {
    const fields = { provider, base, focus, ...(model && { model, effort: null }) };
    const loop = rounds ? { rounds, severity } : {};
    const via = (/** @type {object} */ send) => askForReview({ ...fields, ...loop, write: send });
    await (write ? sendDraft({}, via) : askForReview({ ...fields, ...loop }));
    closeDialog();
  }
  /** @type {(label: string, value: unknown, options: unknown[], read: (v: string) => object) => any} */
  const setting = (label, value, options, read) => html`
    <div class="setting">
      <span class="grow">${label}</span>
      <${Select}
        ...${{ label, value, options }}
        onChange=${(/** @type {string} */ chosen) => setHow({ ...how, ...read(chosen) })}
      />
    </div>
  `;
  const loops = ROUNDS.map((n) => [n, plural(n, "{count} round", "At most {count} rounds")]);
  const severities = [
    ["low", t("Every finding")],
    ["medium", t("High and medium")],
    ["high", t("Only high")],
  ];
  const modelOptions = [["", t("As in this chat")], ...models.map(({ id, name }) => [id, name])];
  const footer = html`
    <${Button} look="primary" disabled=${write && !drafted} onClick=${start}>
      ${rounds ? t("Start the loop") : t("Start the review")}
    <//>
  `;
  return html`
    <${Dialog} title=${t("Second opinion")} footer=${footer}>
      <p class="quiet">
        ${t("The reviewer gets your prompts and the diff, but not the replies. It can only read.")}
      </p>
      ${setting(t("Reviewer"), provider, providers().map(asOption), (v) => ({ provider: v, model: "" }))}
      ${setting(t("Model"), model, modelOptions, (v) => ({ model: v }))}
      ${setting(
        t("Have {name} mend what is found", author),
        rounds,
        begun ? [[0, t("No, I will choose")], ...loops] : loops,
        (v) => ({ rounds: Number(v) }),
      )}
      ${rounds > 0 && setting(t("What is mended"), severity, severities, (v) => ({ severity: v }))}
      ${rounds > 0 &&
      html`
        <label class="setting">
          <span class="grow">
            ${t("First send my message to {name}", author)}
            ${!drafted && html`<small class="quiet">${t("Type it in the composer first.")}</small>`}
          </span>
          <input
            type="checkbox"
            checked=${write}
            disabled=${!begun || !drafted}
            onChange=${() => setHow({ ...how, write: !write })}
          />
        </label>
      `}
      <input
        aria-label=${t("What to look at most (optional)")}
        placeholder=${t("What to look at most (optional)")}
        value=${focus}
        onInput=${(/** @type {any} */ event) => setHow({ ...how, focus: event.target.value })}
      />
    <//>
  `;
}
