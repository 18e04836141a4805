// A build's plan, in the order of work, with a way to add to it directly.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Fold } from "../controls/Fold.js";
import { Icon } from "../controls/Icon.js";
import { submits } from "../controls/keys.js";
import { html } from "../html.js";
import { useTask } from "../state/tasks.js";
import { t } from "../text/i18n.js";
import { Item } from "./Item.js";
import { alter, stepFrom } from "./state.js";

const OVER = ["done", "undone", "cancelled"];

export function Plan({ build }) {
  const [title, setTitle] = useState("");
  const { run } = useTask();
  // An undo that has done its work shows in the step that it took back.
  const items = build.items.filter(({ undoes, status, note }) => !undoes || note || !OVER.includes(status));
  const counted = items.filter(({ status }) => status !== "cancelled" && status !== "undone");
  const done = counted.filter(({ status }) => status === "done");
  const list = useRef();
  const next = build.items.find(({ status }) => status === "running" || status === "pending");
  useLayoutEffect(() => {
    const index = next ? items.indexOf(next) : items.length - 1;
    list.current?.children[index]?.scrollIntoView({ block: "nearest" });
  }, [next?.itemId]);
  function press(event) {
    if (!submits(event, true) || !title.trim()) return;
    run(() => alter(build, "/items", stepFrom(title)).then(() => setTitle("")));
  }
  const summary = html`
    <${Icon} name="plan" />
    <span class="verb grow">${t("Plan")}</span>
    <span class="standing">${done.length}/${counted.length}</span>
  `;
  const show = (item) => html`<${Item} key=${item.itemId} build=${build} item=${item} />`;
  return html`
    <${Fold} class="plan" summary=${summary} startOpen>
      <div class="plan-body">
        <ol ref=${list}>${items.map(show)}</ol>
        <input
          aria-label=${t("Add a step")}
          placeholder=${t("Add a step")}
          value=${title}
          onInput=${(event) => setTitle(event.target.value)}
          onKeyDown=${press}
        />
      </div>
    <//>
  `;
}
