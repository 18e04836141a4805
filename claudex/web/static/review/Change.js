// The panel with all that a chat's branch holds, from where it is reviewed and shipped.

import { useMemo, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { usePages } from "../controls/PagedDiff.js";
import { Select } from "../controls/Select.js";
import { Tally } from "../controls/Tally.js";
import { html } from "../html.js";
import { WorkingTree } from "../shell/WorkingTree.js";
import { get } from "../state/api.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { dialog } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { t } from "../text/i18n.js";
import { AnnotatedDiff, SendBar } from "./AnnotatedDiff.js";
import "./assets.js";
import { filesOf } from "./files.js";
import { askForReview, SecondOpinion, useReviewer } from "./SecondOpinion.js";
import { ShipButtons } from "./Ship.js";

/** @typedef {import("./Ship.js").Standing & import("../controls/PagedDiff.js").Page} FirstPage */

export function Change() {
  const chat = useCell(thread, (state) => state.chat);
  if (chat?.project) return html`<${OfChat} key=${chat.chatId + chat.project} chat=${chat} />`;
  const open = () => dialog.set({ View: SecondOpinion, props: {} });
  return html`
    ${!chat &&
    html`<div><${Button} look="outline" onClick=${open}>${t("Write, review, mend…")}<//></div>`}
    <${WorkingTree} />
  `;
}

/** @param {{chat: {chatId: string, busy: boolean, head: string}}} props */
function OfChat({ chat: { chatId, busy, head } }) {
  const [base, setBase] = useState(/** @type {string | undefined} */ (undefined));
  const read = (/** @type {number} */ offset) => get(`/chats/${chatId}/changes`, { base, offset });
  const setUp = useCell(thread, ({ turns }) => turns.at(-1)?.setup?.step);
  const change = useLoad(read, [base, busy, head, setUp]);
  const props = { chatId, busy, base, setBase, read, stale: change.loading, reload: change.reload };
  const show = (/** @type {FirstPage} */ first) => html`<${Shown} first=${first} ...${props} />`;
  return html`<${Loaded} from=${change}>${show}<//>`;
}

/**
 * @param {{first: FirstPage, chatId: string, busy: boolean, stale: boolean, base?: string,
 *   setBase: (base?: string) => void, read: (offset: number) => Promise<any>, reload: () => void}} props
 */
function Shown({ first, chatId, busy, stale, base, setBase, read, reload }) {
  const { diff, before, after } = usePages(first, read);
  const files = useMemo(() => filesOf(diff), [diff]);
  const review = useCell(thread, ({ turns }) => standingReview(turns));
  const provider = useReviewer();
  const sum = (/** @type {"added" | "removed"} */ side) =>
    files.reduce((total, file) => total + file[side], 0);
  const others = new Set([first.base, ...first.branches].filter((b) => b && b !== first.branch));
  const bases = [
    ...(first.base ? [] : [["", t("Since this chat began")]]),
    ["HEAD", t("Not yet committed")],
    ...[...others].map((name) => [name, t("Against {base}", { base: name })]),
  ];
  const options = () => dialog.set({ View: SecondOpinion, props: { base } });
  return html`
    <div class="change row">
      <code class="clip" title=${first.folder}>${first.branch ?? "HEAD"}</code>
      <${Select}
        label=${t("What is shown")}
        value=${base ?? first.base ?? ""}
        options=${bases}
        onChange=${(/** @type {string} */ chosen) => setBase(chosen || undefined)}
      />
      <span class="grow" />
      <${Tally} added=${sum("added")} removed=${sum("removed")} />
      <${Button} icon="retry" label=${t("Refresh")} onClick=${reload} />
    </div>
    <div class="row">
      <${Button}
        look="outline"
        disabled=${busy || !diff}
        onClick=${() => askForReview({ provider, base })}
      >
        ${t("Review with {name}", { name: NAMES[provider] })}
      <//>
      <${Button} icon="settings" label=${t("Review options")} disabled=${busy} onClick=${options} />
      <span class="grow" />
      <${ShipButtons} standing=${first} disabled=${busy || stale} onDone=${reload} />
    </div>
    ${review?.summary &&
    html`<${Callout} icon="search" class="callout info verbatim" text=${review.summary} />`}
    ${before} ${!diff && html`<p class="quiet">${t("There is no change here.")}</p>`}
    <${AnnotatedDiff} chatId=${chatId} files=${files} review=${review} />
    ${after}
    <${SendBar} chatId=${chatId} files=${files} review=${review} busy=${busy} />
  `;
}

/** @param {any[]} turns The last review, unless files have changed since, and its lines with them. */
function standingReview(turns) {
  const last = turns.findLast(
    (turn) => turn.summary != null || turn.changes || turn.origin === "undo",
  );
  return last?.origin === "review" ? last : undefined;
}
