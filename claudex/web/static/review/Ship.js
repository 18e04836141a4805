// The steps of shipping that apply to a change now: commit, merge, push and a pull request.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Tally } from "../controls/Tally.js";
import { TextArea } from "../controls/TextArea.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { current } from "../state/choice.js";
import { dialog } from "../state/overlays.js";
import { thread } from "../state/thread.js";
import { here } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { Step } from "./Step.js";

/**
 * @typedef {{path: string, added: number, removed: number}} FileChange
 * @typedef {{folder: string, worktree: boolean, branch: string?, base: string?, branches: string[],
 *   commits: number, uncommitted: FileChange[], merging: boolean, remote: string?,
 *   unpushed: number, baseUnpushed: number}} Standing
 * @typedef {{standing: Standing, onDone: () => void}} Props
 * @typedef {(path: string, body: object) => Promise<any>} Ask
 */

/** @type {Map<string, string>} By chat, so that a message outlasts a hook that refused it. */
const messages = new Map();

/** @param {Props & {disabled: boolean}} props A step keeps the standing with which it opened. */
export function ShipButtons({ standing, disabled, onDone }) {
  const { branch, base, commits, uncommitted, merging, remote, unpushed, baseUnpushed } = standing;
  /** @type {(wanted: unknown, text: string, View: Function, more?: object) => unknown} */
  const step = (wanted, text, View, more) => {
    const open = () => dialog.set({ View, props: { standing, onDone, ...more } });
    const button = html`<${Button} look="outline" disabled=${disabled} onClick=${open}>${text}<//>`;
    return wanted && branch ? button : null;
  };
  const merged = !commits && baseUnpushed;
  return html`
    <div class="row">
      ${step(uncommitted.length || merging, t("Commit…"), Commit)}
      ${step(base && commits, t("Merge…"), Merge)}
      ${merged
        ? step(true, t("Push {branch}…", { branch: base }), Push, { branch: base })
        : step(unpushed, t("Push…"), Push, { branch })}
      ${step(base && commits && remote, t("Pull request…"), PullRequest)}
    </div>
  `;
}

/** @param {Props} props In the user's own checkout, nothing is ticked for them. */
function Commit({ standing: { uncommitted, worktree, merging, branch }, onDone }) {
  const { chatId } = thread.value;
  const all = uncommitted.map(({ path }) => path);
  const [ticked, setTicked] = useState(new Set(worktree ? all : []));
  const [message, setMessage] = useState(messages.get(chatId) ?? "");
  const files = [...ticked];
  function write(/** @type {string} */ text) {
    messages.set(chatId, text);
    setMessage(text);
  }
  const chosen = { files, provider: current().provider };
  const draft = async () => write((await post(here("/commit/message"), chosen)).message);
  async function run(/** @type {Ask} */ ask) {
    const made = await ask("/commit", { ...chosen, message });
    messages.delete(chatId);
    return t("Committed: {subject}", { subject: made.message.split("\n")[0] });
  }
  /** @type {(on: boolean, next: () => Iterable<string>, words: unknown) => unknown} */
  const box = (on, next, words) => html`
    <label class="row">
      <input type="checkbox" checked=${on} onChange=${() => setTicked(new Set(next()))} />${words}
    </label>
  `;
  const file = (/** @type {FileChange} */ { path, ...tally }) =>
    box(
      ticked.has(path),
      () => (ticked.has(path) ? files.filter((other) => other !== path) : [...files, path]),
      html`<code class="grow">${path}</code><${Tally} ...${tally} />`,
    );
  const whole = files.length === all.length;
  return html`
    <${Step}
      title=${t("Commit to {branch}", { branch })}
      action=${t("Commit")}
      disabled=${!files.length && !merging}
      ...${{ run, onDone }}
    >
      <div class="editor">
        <${TextArea}
          autofocus
          aria-label=${t("Commit message")}
          placeholder=${t("Leave this empty to have the message drafted")}
          value=${message}
          onInput=${(/** @type {any} */ event) => write(event.target.value)}
        />
        <div><${Button} disabled=${!files.length} onClick=${draft}>${t("Draft a message")}<//></div>
      </div>
      <div class="ticks">
        ${all.length > 1 && box(whole, () => (whole ? [] : all), t("All files"))}
        ${uncommitted.map(file)}
      </div>
    <//>
  `;
}

/** @param {{standing: Standing}} props */
const LeftOut = ({ standing }) =>
  standing.uncommitted.length > 0 &&
  html`<${Callout} tone="warning" text=${t("What is not yet committed is left out.")} />`;

/** @param {Props} props */
function Merge({ standing, onDone }) {
  const { base, branch } = standing;
  async function run(/** @type {Ask} */ ask) {
    await ask("/merge", { base, leaveUncommitted: standing.uncommitted.length > 0 });
    return t("Merged into {base}.", { base });
  }
  return html`
    <${Step} title=${t("Merge into {base}", { base })} action=${t("Merge")} ...${{ run, onDone }}>
      <p>${t("{base} gets the commits of {branch}. A conflict changes nothing.", { base, branch })}</p>
      <${LeftOut} standing=${standing} />
    <//>
  `;
}

/** @param {Props & {branch: string}} props */
function Push({ standing, branch, onDone }) {
  const run = async (/** @type {Ask} */ ask) =>
    t("Pushed {branch} to {remote}.", await ask("/push", { branch }));
  return html`
    <${Step} title=${t("Push")} action=${t("Push")} ...${{ run, onDone }}>
      <p>${t("{branch} is pushed by your own git, and never by force.", { branch })}</p>
      <${LeftOut} standing=${standing} />
    <//>
  `;
}

/** @param {Props} props */
function PullRequest({ standing, onDone }) {
  const { base, branch, remote } = standing;
  const [form, setForm] = useState({ title: "", body: "", draft: false });
  const [made, setMade] = useState(/** @type {{url: string, opened: boolean}?} */ (null));
  const run = async (/** @type {Ask} */ ask) =>
    setMade(await ask("/pull-request", { ...form, base, body: form.body || undefined }));
  /** @type {(name: "title" | "body", label: string) => object} */
  const field = (name, label) => ({
    "aria-label": label,
    placeholder: label,
    value: form[name],
    onInput: (/** @type {any} */ event) => setForm({ ...form, [name]: event.target.value }),
  });
  const draft = () => setForm({ ...form, draft: !form.draft });
  const asking = html`
    <p>${t("{branch} is pushed to {remote}, and proposed for {base}.", { branch, remote, base })}</p>
    <${LeftOut} standing=${standing} />
    <input autofocus maxlength="255" ...${field("title", t("Title, or else from the commits"))} />
    <div class="editor">
      <${TextArea} ...${field("body", t("Description, or else from the commits"))} />
    </div>
    <label class="row">
      <input type="checkbox" checked=${form.draft} onChange=${draft} />${t("As a draft")}
    </label>
  `;
  const outcome = html`
    <p role="status">
      ${made?.opened
        ? t("The pull request is open.")
        : t("The branch is pushed. With no gh or glab signed in, open the pull request here:")}
    </p>
    <a href=${made?.url} target="_blank" rel="noreferrer">${made?.url}</a>
  `;
  const action = !made && t("Open the pull request");
  return html`
    <${Step} title=${t("Pull request")} ...${{ action, run, onDone }}>${made ? outcome : asking}<//>
  `;
}
