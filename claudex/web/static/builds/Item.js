// One step of the plan. While it waits it can be edited, moved or cancelled; later, undone
// or tried again.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Editor } from "../controls/Editor.js";
import { html } from "../html.js";
import { patch } from "../state/api.js";
import { say, t } from "../text/i18n.js";
import { useHold } from "./hold.js";
import { alter, pathOf, stepFrom } from "./state.js";

export function Item({ build, item }) {
  const { itemId, title, detail, status, note, onPage, undoes } = item;
  const [editing, setEditing] = useState(false);
  const change = (fields) => alter(build, `/items/${itemId}`, fields, patch);
  useHold(pathOf(build, `/items/${itemId}/hold`), editing);
  if (editing) {
    const save = async (text) => change(stepFrom(text));
    return html`
      <li>
        <${Editor}
          label=${t("Edit the step")}
          text=${detail ? `${title}\n${detail}` : title}
          note=${t("The first line is its title.")}
          action=${t("Save")}
          onSave=${save}
          onClose=${() => setEditing(false)}
        />
      </li>
    `;
  }

  const waiting = build.items.filter((other) => other.status === "pending");
  const place = waiting.indexOf(item);
  const mover = (icon, label, disabled, next) => html`
    <${Button}
      icon=${icon}
      label=${label}
      disabled=${disabled}
      onClick=${() => change({ before: next?.itemId ?? null })}
    />
  `;
  const become = (next) => () => change({ status: next });
  const standings = {
    pending: t("Not started"),
    running: t("In progress"),
    done: t("Done"),
    failed: t("Failed"),
    cancelled: t("Cancelled"),
    undone: t("Undone"),
  };
  const idle = status !== "pending" && status !== "running";
  const undo = () => alter(build, `/items/${itemId}/undo`);
  const remains = onPage && (status === "cancelled" || status === "undone");
  return html`
    <li data-status=${status}>
      <span
        class=${status === "running" ? "mark running" : "tick"}
        role="img"
        aria-label=${standings[status] ?? status}
      />
      <span class="grow" title=${detail}>
        <span class="item-title" dir="auto">${undoes ? t("Undo: {title}", { title }) : title}</span>
        ${status === "undone" && !remains && html`<small>${t("Undone")}</small>`}
        ${remains && html`<small>${t("Some of its work is still on the page.")}</small>`}
        ${note && html`<small>${say(note)}</small>`}
      </span>
      ${status === "pending" &&
      html`
        <span class="item-tools">
          ${mover("up", t("Do this sooner"), place === 0, waiting[place - 1])}
          ${mover("down", t("Do this later"), place === waiting.length - 1, waiting[place + 2])}
          <${Button} icon="edit" label=${t("Edit")} onClick=${() => setEditing(true)} />
          <${Button} icon="close" label=${t("Cancel this step")} onClick=${become("cancelled")} />
        </span>
      `}
      ${remains && !undoes && html`<${Button} onClick=${undo}>${t("Remove it")}<//>`}
      ${idle && onPage && !remains && !undoes &&
      html`
        <span class="item-tools">
          <${Button} icon="undo" label=${t("Undo this step")} onClick=${undo} />
        </span>
      `}
      ${idle && status !== "done" &&
      html`<${Button} icon="retry" onClick=${become("pending")}>${t("Retry")}<//>`}
    </li>
  `;
}
