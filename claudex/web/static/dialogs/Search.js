// Search over all chats. With nothing typed it lists the newest, as a quick way between them.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { isComposing } from "../controls/keys.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { chats } from "../state/chats.js";
import { closeDialog, uncover } from "../state/overlays.js";
import { openChat } from "../state/route.js";
import { useLoad, useTask } from "../state/tasks.js";
import { sought } from "../state/thread.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

const RECENT = 8;

export function Search() {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const field = useRef(null);
  const q = text.trim();
  const search = () => (q ? get("/search", { q }) : { hits: chats.value.list.slice(0, RECENT) });
  const found = useLoad(search, [q], q ? 100 : 0);
  const [longer, setLonger] = useState(null); // The first page, and those added to it.
  const { hits = [], next } = (longer?.first === found.value ? longer : found.value) ?? {};
  const paging = useTask();
  useLayoutEffect(() => {
    document.getElementById(`hit-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);

  function open({ chatId, turnId }) {
    closeDialog();
    openChat(chatId);
    uncover();
    if (turnId) sought.set({ chatId, turnId });
  }
  async function more() {
    const page = await get("/search", { q, offset: next });
    const fresh = page.hits.filter((hit) => !hits.some(({ chatId }) => chatId === hit.chatId));
    setLonger({ first: found.value, hits: [...hits, ...fresh], next: page.next });
    if (field.current?.value.trim() !== q) return;
    if (fresh.length) setActive(hits.length);
    field.current.focus();
  }
  const showMore = () => found.loading || paging.run(more);
  function press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (isComposing(event) || hits.length === 0 || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step === 1 && next && active === hits.length - 1) showMore();
    else if (step) setActive((active + step + hits.length) % hits.length);
    else if (!found.loading) open(hits[active] ?? hits[0]);
  }
  function type({ target }) {
    setText(target.value);
    setActive(0);
  }
  const row = (hit, index) => html`
    <li
      id="hit-${index}"
      role="option"
      aria-selected=${index === active}
      onClick=${() => open(hit)}
    >
      <span class="row">
        <strong class="clip grow">${hit.title || t("Untitled")}</strong>
        ${hit.archived && html`<span class="tag">${t("Archived")}</span>`}
      </span>
      ${hit.snippet && html`<span class="quiet">${marked(hit.snippet, q)}</span>`}
    </li>
  `;
  const list = () =>
    hits.length
      ? html`<ul id="hits" class="hits" role="listbox" aria-label=${t("Chats")}>
          ${hits.map(row)}
        </ul>`
      : html`<p class="quiet" role="status">${q && t("Nothing found. Try fewer words.")}</p>`;
  return html`
    <${Dialog} title=${t("Search")}>
      <input
        autofocus
        ref=${field}
        role="combobox"
        aria-label=${t("Search all chats")}
        aria-expanded=${hits.length > 0}
        aria-controls="hits"
        aria-activedescendant=${hits[active] ? `hit-${active}` : null}
        placeholder=${t("Search all chats")}
        value=${text}
        onInput=${type}
        onKeyDown=${press}
      />
      <${Loaded} from=${found}>${list}<//>
      ${next && html`<${Button} look="outline" onClick=${showMore}>${t("Show more")}<//>`}
    <//>
  `;
}

function marked(snippet, query) {
  if (!query) return snippet;
  const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = snippet.split(new RegExp(`(${words.join("|")})`, "i"));
  return pieces.map((piece, index) => (index % 2 ? html`<mark>${piece}</mark>` : piece));
}
