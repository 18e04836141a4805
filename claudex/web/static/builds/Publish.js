// Putting a build online: where, which version is there now, and going back to an earlier one.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { CopyButton } from "../controls/CopyButton.js";
import { Fold } from "../controls/Fold.js";
import { Loaded } from "../controls/Loaded.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { useTask } from "../state/tasks.js";
import { moment } from "../text/format.js";
import { explain, t } from "../text/i18n.js";
import { PublishTarget } from "./PublishTarget.js";
import { pathOf, useBuild } from "./state.js";
import { subjectOf } from "./words.js";

/**
 * @typedef {object} Publication
 * @property {"netlify" | "git"} to
 * @property {string | null} remote
 * @property {string | null} branch
 * @property {string} commit
 * @property {string | null} url
 * @property {number} publishedAt
 * @typedef {object} Build
 * @property {string} buildId
 * @property {string | null} head
 * @property {string | null} lastGood
 * @property {{commit: string, subject: string, good: boolean | null}[]} checkpoints
 * @property {Publication[]} publications
 * @property {boolean} publishing
 * @typedef {Error & {words?: {kind: string}}} Problem
 */

/** @param {{buildId: string}} props */
export function Publish({ buildId }) {
  /** @param {Build} build */
  const show = (build) => html`<${Publishing} build=${build} />`;
  return html`
    <${Dialog} title=${t("Publish")}><${Loaded} from=${useBuild(buildId)}>${show}<//><//>
  `;
}

/** @param {{build: Build}} props */
function Publishing({ build }) {
  const [live, ...before] = build.publications;
  const [problem, setProblem] = useState(/** @type {Problem | null} */ (null));
  const [choosing, setChoosing] = useState(false);
  const { run, pending } = useTask(/** @type {(error: any) => void} */ (setProblem));
  const busy = pending || build.publishing;
  /** @param {object} fields */
  const publish = (fields) =>
    run(async () => {
      setProblem(null);
      await post(pathOf(build, "/publish"), fields);
      setChoosing(false);
    });
  /** @param {string} commit */
  const nameOf = (commit) =>
    subjectOf(build.checkpoints.find((each) => each.commit === commit)?.subject ?? "");
  const broken = build.checkpoints.some(({ commit, good }) => commit === build.head && good === false);
  const newest = broken ? build.lastGood : build.head;
  const kind = problem?.words?.kind;
  const asking = !live || choosing || kind === "bad_token";
  const earlier = before.filter((each) => live && placeOf(each) === placeOf(live));

  /** @param {Publication} publication */
  const wayBack = ({ commit, publishedAt }) => html`
    <li class="setting">
      <span class="grow">${nameOf(commit)}<small>${moment(publishedAt)}</small></span>
      <${Button} look="outline" disabled=${busy} onClick=${() => publish({ commit })}>
        ${t("Put back")}
      <//>
    </li>
  `;
  const again = html`
    <div class="row">
      ${newest !== live?.commit &&
      html`
        <${Button} look="primary" disabled=${busy} onClick=${() => publish({})}>
          ${t("Publish the newest version")}
        <//>
      `}
      <${Button} look="outline" disabled=${busy} onClick=${() => setChoosing(true)}>
        ${t("Change where…")}
      <//>
    </div>
  `;
  const anew = html`
    <${Button} look="outline" onClick=${() => publish({ to: "netlify", newSite: true })}>
      ${t("Publish at a new address")}
    <//>
  `;
  return html`
    ${live
      ? online(live, nameOf(live.commit), newest === live.commit)
      : html`<p>${t("Anyone with the address will be able to open the site.")}</p>`}
    ${broken &&
    html`<${Callout} text=${t("The newest version has errors. The last one that worked is used.")} />`}
    ${asking ? html`<${PublishTarget} last=${live} busy=${busy} onPublish=${publish} />` : again}
    <div role="status">
      ${busy && html`<div class="doing"><span class="mark running" />${t("Publishing…")}</div>`}
    </div>
    ${problem &&
    html`
      <${Callout} tone="error" role="alert" text=${explain(problem)}>${kind === "site_gone" && anew}<//>
    `}
    ${earlier.length > 0 &&
    html`
      <${Fold} class="earlier" summary=${t("Published before")}>
        <ul class="stack">${earlier.map(wayBack)}</ul>
      <//>
    `}
  `;
}

/** @param {Publication} publication */
const placeOf = ({ to, remote, branch }) => (to === "git" ? `${remote} · ${branch}` : "Netlify");

/** @type {(live: Publication, subject: string | undefined, newest: boolean) => unknown} */
function online(live, subject, newest) {
  const { url, to, publishedAt } = live;
  const turnOn = t("The first time, turn on Pages for this branch in the repository's settings. A change can take a few minutes to show.");
  return html`
    ${url &&
    html`
      <div class="row address">
        <a class="grow" href=${url} target="_blank" rel="noreferrer">${url}</a>
        <${CopyButton} label=${t("Copy the address")} text=${() => url} />
      </div>
    `}
    <p>
      ${newest ? t("The newest version is online:") : t("An earlier version is online:")}${" "}
      <strong>${subject}</strong>
    </p>
    <p class="quiet">${placeOf(live)} · ${moment(publishedAt)}</p>
    ${to === "git" && html`<p class="quiet">${turnOn}</p>`}
  `;
}
