// A change with the user's comments and a review's findings on its lines, and the way to send them.

import { useCallback, useMemo, useRef } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Fold } from "../controls/Fold.js";
import { Tally } from "../controls/Tally.js";
import { html, memo } from "../html.js";
import { NAMES } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { plural, t } from "../text/i18n.js";
import { DiffView } from "./DiffView.js";
import { findComment, findFinding, placeOf } from "./placing.js";
import { Comment, Finding } from "./Remark.js";
import { addComment, remarksOf, send, ticked, written } from "./remarks.js";

/**
 * @typedef {import("./files.js").File} File
 * @typedef {import("./files.js").Row} Row
 * @typedef {import("./remarks.js").Remarks} Remarks
 * @typedef {{chatId: string, files: File[], review?: import("./remarks.js").Review}} Props
 */

export const AnnotatedDiff = memo((/** @type {Props} */ { chatId, files, review }) => {
  /** @type {Remarks["comments"]} */
  const comments = useCell(remarksOf(chatId), (/** @type {Remarks} */ all) => all.comments);
  const newest = useRef("");
  const onComment = useCallback(
    (/** @type {File} */ file, /** @type {Row} */ row) => {
      newest.current = addComment(chatId, placeOf(file, row));
    },
    [chatId],
  );
  const notes = useMemo(() => {
    const placed = new Map();
    /** @type {(key: unknown, View: Function, props: object, at: {file?: File, row?: Row}) => void} */
    const put = (key, View, props, { file, row }) => {
      const note = html`<${View} key=${key} chatId=${chatId} adrift=${!row} ...${props} />`;
      placed.set(row ?? file, [...(placed.get(row ?? file) ?? []), note]);
    };
    review?.findings.forEach((finding, number) =>
      put(number, Finding, { review, number }, findFinding(files, finding)),
    );
    for (const comment of comments) {
      const focused = comment.id === newest.current;
      put(comment.id, Comment, { comment, focused }, findComment(files, comment));
    }
    return placed;
  }, [chatId, files, review, comments]);
  return html`
    ${files.length > 3 && html`<${Contents} files=${files} />`}
    ${notes.has(undefined) && html`<div class="line-notes card">${notes.get(undefined)}</div>`}
    <${DiffView} files=${files} notes=${notes} onComment=${onComment} />
  `;
});

/** @param {{files: File[]}} props */
function Contents({ files }) {
  /** @type {(index: number) => (event: any) => void} */
  const goTo = (index) => (event) => {
    const file = event.target.closest(".panel-body").querySelectorAll(".diff-file")[index];
    file.scrollIntoView();
    file.querySelector("summary").focus({ preventScroll: true });
  };
  const item = (/** @type {File} */ file, /** @type {number} */ index) => html`
    <button class="row" onClick=${goTo(index)}>
      <code class="grow">${file.path}</code><${Tally} ...${file} />
    </button>
  `;
  const count = plural(files.length, "{count} file changed", "{count} files changed");
  return html`<${Fold} class="card contents" summary=${count}>${files.map(item)}<//>`;
}

/** @param {Props & {busy: boolean}} props */
export function SendBar({ chatId, files, review, busy }) {
  const remarks = useCell(remarksOf(chatId));
  const name = NAMES[useCell(choice).provider];
  const comments = written(remarks);
  const findings = ticked(remarks, review).length;
  if (!comments.length && !findings) return null;
  const counts = [
    comments.length && plural(comments.length, "{count} comment", "{count} comments"),
    findings && plural(findings, "{count} finding", "{count} findings"),
  ];
  const now = (/** @type {Remarks["comments"][0]} */ comment) => ({
    ...comment,
    line: findComment(files, comment).row?.number ?? comment.line,
  });
  const go = () => send(chatId, review, comments.map(now));
  return html`
    <div class="send-bar row">
      <span class="grow">${counts.filter(Boolean).join(" · ")}</span>
      <${Button} look="primary" disabled=${busy} onClick=${go}>
        ${t("Send to {name}", { name })}
      <//>
    </div>
  `;
}
