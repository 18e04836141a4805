// One worktree in a list: where it is, what only it holds, and the ways to remove or restore it.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { CopyButton } from "../controls/CopyButton.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get, post, request } from "../state/api.js";
import { useLoad } from "../state/tasks.js";
import { plural, t } from "../text/i18n.js";
import { pathOf } from "./state.js";

const NAMED = 8;

/**
 * @typedef {import("./state.js").Work} Work
 * @typedef {import("./state.js").Worktree} Worktree
 * @param {{worktree: Worktree, titled: boolean}} props
 */
export function Entry({ worktree, titled }) {
  const { branch, base, folder, state, title } = worktree;
  const path = pathOf(worktree);
  const found = useLoad(async () => (await get(path)).work, [state]);
  const gone = state === "removed" || state === "missing";
  const restore = () => post(`${path}/restore`);

  /** @param {string} [discard] */
  const remove = (discard) => request("DELETE", path, { query: { discard } }).finally(found.reload);
  const removal = (/** @type {Work} */ work) =>
    html`<${Removal} key=${work.fingerprint} work=${work} remove=${remove} />`;
  return html`
    <section class="worktree card stack" aria-label=${branch}>
      <div class="row">
        <strong class="grow">${branch}</strong>
        ${gone && html`<span class="tag">${state === "missing" ? t("Missing") : t("Removed")}</span>`}
        ${gone && title && html`<${Button} look="outline" onClick=${restore}>${t("Restore")}<//>`}
      </div>
      <p class="quiet">
        ${[titled && (title ?? t("Its chat was deleted")), base && t("From {base}", { base })]
          .filter(Boolean)
          .join(" · ")}
      </p>
      ${!gone &&
      html`
        <div class="row folder">
          <code class="quiet clip grow" title=${folder}>${folder}</code>
          <${CopyButton} label=${t("Copy the path")} text=${() => folder} />
        </div>
      `}
      ${state !== "removed" && html`<${Loaded} from=${found}>${removal}<//>`}
    </section>
  `;
}

/** @param {{work: Work, remove: (discard?: string) => Promise<unknown>}} props */
function Removal({ work, remove }) {
  const [asking, setAsking] = useState(false);
  const { fingerprint, uncommitted, unmerged, stranded, unknown, files, ignored } = work;
  const safe = !uncommitted && !stranded && !unknown;
  const held = [
    uncommitted > 0 &&
      plural(uncommitted, "{count} file is not committed", "{count} files are not committed"),
    unmerged > 0 &&
      plural(
        unmerged,
        "{count} commit is neither merged nor pushed",
        "{count} commits are neither merged nor pushed",
      ),
    stranded > 0 &&
      plural(stranded, "{count} commit is on no branch", "{count} commits are on no branch"),
    unknown && t("It may hold work that git cannot list, such as in a submodule"),
  ].filter(Boolean);
  const actions = asking
    ? html`
        <${Callout} tone="warning" role="alert" text=${t("All of this will be gone for good.")}>
          <${Button} look="outline" onClick=${() => setAsking(false)}>${t("Cancel")}<//>
          <${Button} look="danger" onClick=${() => remove(fingerprint)}>${t("Discard it")}<//>
        <//>
      `
    : html`
        <div class="row">
          ${safe &&
          html`
            <${Button} look="outline" icon="trash" onClick=${() => remove()}>
              ${unmerged ? t("Remove, and keep the branch") : t("Remove")}
            <//>
          `}
          ${held.length > 0 &&
          html`<${Button} look="outline" onClick=${() => setAsking(true)}>${t("Discard…")}<//>`}
        </div>
      `;
  return html`
    ${held.length > 0
      ? html`<ul class="held">${held.map((text) => html`<li>${text}</li>`)}</ul>`
      : html`<p>${t("It holds no work that is not merged or pushed.")}</p>`}
    ${files.length > 0 && html`<p class="paths">${some(files)}</p>`}
    ${ignored.length > 0 &&
    html`<p class="quiet">${t("Ignored files go with it: {files}", { files: some(ignored) })}</p>`}
    ${actions}
  `;
}

/** @param {string[]} names */
const some = (names) => names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ", …" : "");
