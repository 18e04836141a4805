// What stands on a line of the diff: a comment that the user is writing, or a reviewer's finding.

import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { TextArea } from "../controls/TextArea.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { t } from "../text/i18n.js";
import { editComment, remarksOf, removeComments, tick, ticked } from "./remarks.js";

/** @typedef {import("./remarks.js").Remarks} Remarks */

/** @type {(place: {path: string, line: number | null}) => string} */
const named = ({ path, line }) => (path && line ? `${path}:${line}` : path);

/**
 * It is `adrift` if it does not stand under its line, which it then names.
 * @param {{chatId: string, comment: import("./remarks.js").Comment, adrift?: boolean,
 *   focused?: boolean}} props
 */
export function Comment({ chatId, comment, adrift, focused }) {
  const { id } = comment;
  const text = useCell(remarksOf(chatId), (/** @type {Remarks} */ { texts }) => texts[id] ?? "");
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => void (focused && !text && box.current?.focus()), []);
  function remove() {
    const line = box.current?.closest(".line-notes")?.previousElementSibling;
    line?.querySelector("button")?.focus();
    removeComments(chatId, [id]);
  }
  /** @param {KeyboardEvent} event */
  function press(event) {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault(); // Or it would stop a turn, or close the panel.
    if (!text.trim()) remove();
  }
  return html`
    <div class="remark editor">
      ${adrift && html`<code class="quiet">${named(comment)} ${comment.quote}</code>`}
      <div class="row">
        <${TextArea}
          ref=${box}
          class="grow"
          aria-label=${t("Your comment on {place}", { place: named(comment) })}
          placeholder=${t("What should change here?")}
          maxlength="20000"
          value=${text}
          onInput=${(/** @type {any} */ event) => editComment(chatId, id, event.target.value)}
          onKeyDown=${press}
        />
        <${Button} icon="trash" label=${t("Remove the comment")} onClick=${remove} />
      </div>
    </div>
  `;
}

/**
 * @param {{chatId: string, review: import("./remarks.js").Review, number: number,
 *   adrift?: boolean}} props
 */
export function Finding({ chatId, review, number, adrift }) {
  const finding = review.findings[number];
  const isOn = (/** @type {Remarks} */ remarks) => ticked(remarks, review).includes(number);
  const on = useCell(remarksOf(chatId), isOn);
  const severity = { high: t("High"), medium: t("Medium"), low: t("Low") }[finding.severity];
  const toggle = () => tick(chatId, review.turnId, [number], !on);
  return html`
    <label class="remark finding" data-engine=${review.provider}>
      <input type="checkbox" checked=${on} onChange=${toggle} />
      <span class="grow">
        <span class="tag ${finding.severity}">${severity}</span>
        ${adrift && html` <code>${named(finding)}</code>`}
        <span class="verbatim words" dir="auto">${finding.text}</span>
      </span>
    </label>
  `;
}
