// Under the two replies of a race: times, usage, changes and checks side by side, and the choice.

import { Button } from "../controls/Button.js";
import { focusComposer } from "../controls/keys.js";
import { Tally } from "../controls/Tally.js";
import { html } from "../html.js";
import { get, post, remove } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { thread } from "../state/thread.js";
import { moveHead } from "../state/turns.js";
import { compact, dollars, duration } from "../text/format.js";
import { plural, t } from "../text/i18n.js";
import { Check } from "./Check.js";
import { open, pathOf, useWorktrees } from "./state.js";

/**
 * @typedef {import("./state.js").Worktree} Worktree
 * @typedef {object} Side
 * @property {string} turnId
 * @property {string} provider
 * @property {string} status
 * @property {string} project
 * @property {{worktreeId: string}} worktree
 * @property {{inputTokens: number, outputTokens: number, costUsd?: number, pricing?: string}} [usage]
 * @property {{files: {added: number, removed: number}[], before: string}} [changes]
 */

const NONE = "–";

/** @param {{sides: Side[], kept?: Side}} props */
export function Race({ sides, kept }) {
  const chatId = useCell(thread, (state) => state.chatId);
  const running = sides.some(({ status }) => status === "running");
  const { value } = useWorktrees(chatId, [running]);
  const placeOf = (/** @type {Side} */ side) =>
    value?.find(({ worktreeId }) => worktreeId === side.worktree.worktreeId);
  const ready = sides.flatMap((side) => placeOf(side) ?? []).filter(isReady);
  const checking = ready.filter(({ check }) => check?.status === "running");

  const runChecks = () => Promise.all(ready.map((each) => post(`${pathOf(each)}/check`)));
  const stopChecks = () => Promise.all(checking.map((each) => remove(`${pathOf(each)}/check`)));
  async function check() {
    const path = sides[0].project;
    const { recipe, repository, trusted } = await get("/project/recipe", { path });
    if (recipe.check || (trusted && repository?.check)) await runChecks();
    else await open("Recipe", { path, onSaved: runChecks });
  }
  /** @param {Side} side */
  async function keep(side) {
    await moveHead(side.turnId);
    const other = sides.find((each) => each !== side) ?? side;
    if (placeOf(other)?.state === "removed") return focusComposer();
    const offer = t("{name}'s work was not kept.", { name: NAMES[other.provider] });
    return open("Worktrees", { chatId, offer, only: other.worktree.worktreeId });
  }

  /** @type {(name: string, cell: (side: Side) => unknown) => unknown} */
  const row = (name, cell) => html`
    <tr>
      <th scope="row">${name}</th>
      ${sides.map((side) => html`<td data-engine=${side.provider}>${cell(side) || NONE}</td>`)}
    </tr>
  `;
  const heading = (/** @type {Side} */ { provider }) =>
    html`<th scope="col" class="engine-name" data-engine=${provider}>${NAMES[provider]}</th>`;
  const verdict = (/** @type {Side} */ side) =>
    side === kept
      ? html`<span class="kept">${t("Kept")}</span>`
      : html`
          <${Button}
            look=${kept ? "outline" : "primary"}
            aria-label=${t("Keep {name}'s work", { name: NAMES[side.provider] })}
            onClick=${() => keep(side)}
          >
            ${t("Keep")}
          <//>
        `;
  const checkOf = (/** @type {Side} */ side) => {
    const run = placeOf(side)?.check;
    return run && html`<${Check} run=${run} />`;
  };
  return html`
    <section class="race card" aria-label=${t("Race")}>
      <table>
        <thead>
          <tr><td />${sides.map(heading)}</tr>
        </thead>
        <tbody>
          ${row(t("Time"), (side) => time(placeOf(side)?.seconds))} ${row(t("Tokens"), tokens)}
          ${sides.some(cost) && row(t("Cost"), cost)} ${row(t("Changes"), changes)}
          ${row(t("Check"), checkOf)} ${!running && row(t("Choice"), verdict)}
        </tbody>
      </table>
      ${!running &&
      html`
        <div class="row">
          <${Button} icon="diff" onClick=${() => open("Diffs", { sides })}>${t("Both diffs")}<//>
          ${checking.length > 0
            ? html`<${Button} icon="stop" onClick=${stopChecks}>${t("Stop the check")}<//>`
            : ready.length > 0 &&
              html`<${Button} icon="play" onClick=${check}>${t("Run the check")}<//>`}
        </div>
      `}
    </section>
  `;
}

/** @param {Worktree} worktree */
const isReady = ({ state }) => state === "ready";

/** @param {number | null} [seconds] */
const time = (seconds) =>
  seconds != null && (seconds < 600 ? t("{seconds} s", { seconds }) : duration(seconds));

/** @param {Side} side */
const tokens = ({ usage }) =>
  usage &&
  [
    t("{count} in", { count: compact(usage.inputTokens) }),
    t("{count} out", { count: compact(usage.outputTokens) }),
  ].join(" · ");

/** @param {Side} side */
const cost = ({ usage }) => usage?.pricing === "metered" && usage.costUsd && dollars(usage.costUsd);

/** @param {Side} side */
function changes(side) {
  const files = side.changes?.files ?? [];
  if (files.length === 0) return null;
  /** @param {"added" | "removed"} field */
  const sum = (field) => files.reduce((total, file) => total + file[field], 0);
  return html`
    ${plural(files.length, "{count} file", "{count} files")}${" "}
    <${Tally} added=${sum("added")} removed=${sum("removed")} />
  `;
}
