// The page's `main`: the turns of the open branch, or the reason why there are none.

import { useEffect } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { lastAuthor } from "../state/fold.js";
import { attempt } from "../state/overlays.js";
import { openChat, route } from "../state/route.js";
import { isOnline } from "../state/socket.js";
import { loadOlder, reload, sought, thread } from "../state/thread.js";
import { explain, t } from "../text/i18n.js";
import { useScrolling } from "./scrolling.js";
import { Turn } from "./Turn.js";
import { Welcome } from "./Welcome.js";

export function Thread({ chatId }) {
  const state = useCell(thread);
  const { fresh } = useCell(route);
  const hit = useCell(sought);
  const { chat, turns, hasMore, loaded } = state;
  const nearTop = () => thread.value.hasMore && isOnline() && attempt(loadOlder);
  const { scroller, pinned, toEnd, show } = useScrolling(nearTop);

  useEffect(() => {
    if (!loaded || hit?.chatId !== chatId) return;
    attempt(async () => (await import("./reveal.js")).reveal(hit.turnId, show));
  }, [loaded, hit]);

  const turn = (shown, index) => {
    const last = index === turns.length - 1;
    return html`
      <${Turn}
        key=${shown.turnId}
        turn=${shown}
        from=${lastAuthor(turns, index)}
        last=${last}
        undecided=${last && Boolean(chat?.undecided)}
      />
    `;
  };
  return html`
    <div class="stage">
      <main ref=${scroller} class="thread" tabindex="0" aria-label=${t("Conversation")}>
        <div class="turns">
          ${hasMore &&
          html`<${Button} look="older" onClick=${() => loadOlder()}>${t("Show earlier turns")}<//>`}
          ${turns.map(turn)}
          ${turns.length === 0 && (fresh ? html`<${Welcome} />` : absence(state))}
        </div>
      </main>
      ${!pinned &&
      html`<${Button} look="to-end" icon="down" label=${t("Go to the end")} onClick=${toEnd} />`}
    </div>
  `;
}

function absence({ loaded, error, chat }) {
  const startAnew = html`
    <${Button} look="outline" onClick=${() => openChat(null)}>${t("Start a new chat")}<//>
  `;
  if (error) {
    return html`
      <${Callout} tone="error" text=${explain(error)}>
        <${Button} look="outline" onClick=${reload}>${t("Try again")}<//>${startAnew}
      <//>
    `;
  }
  if (!loaded) return html`<p class="quiet loading">${t("Loading…")}</p>`;
  if (chat) return html`<${Welcome} />`;
  return html`
    <div class="welcome">
      <h2>${t("There is no such chat")}</h2>
      <p>${t("It may have been deleted. Demo and live also keep their chats apart.")}</p>
      <div class="row">${startAnew}</div>
    </div>
  `;
}
