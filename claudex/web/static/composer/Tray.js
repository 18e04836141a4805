// Above the composer: what is waiting or still running, and what to know before sending.

import { useEffect, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { onDemand } from "../demand.js";
import { html, memo } from "../html.js";
import { get } from "../state/api.js";
import { NAMES, others } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice, chooseEngine } from "../state/choice.js";
import { checkEngine, engines } from "../state/engines.js";
import { lastAuthor } from "../state/fold.js";
import { openDialog } from "../state/overlays.js";
import { onEvent } from "../state/socket.js";
import { useLoad } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { say, t } from "../text/i18n.js";

const Background = onDemand("composer/Background");
const Intent = onDemand("worktrees/Intent");
const Standing = onDemand("worktrees/Standing");
const Queue = onDemand("composer/Queue");
const TerminalNews = onDemand("composer/TerminalNews");
const TrustOffer = onDemand("composer/TrustOffer");

export const Tray = memo(() => {
  const { provider, compare, project, access, worktree } = useCell(choice);
  const problem = useCell(engines)[provider]?.problem;
  const chat = useCell(thread, (state) => state.chat);
  const queue = useCell(thread, (state) => state.queue);
  const background = useCell(thread, (state) => state.background);
  const lastProvider = useCell(thread, ({ turns }) => lastAuthor(turns));
  const visit = useVisit();
  const terminal = useLoad(() => chat && get(`/chats/${chat.chatId}/terminal`), [!chat, visit]);
  const grown = terminal.value?.sessions.filter((session) => session.grown) ?? [];
  const owed = chat?.undecided && !chat.busy;
  const switching = !compare && !chat?.undecided && lastProvider && lastProvider !== provider;
  const name = NAMES[provider];
  const [other] = others(provider);
  const trust =
    project &&
    html`<${TrustOffer} key=${project} path=${project} ...${{ visit, provider, access }} />`;
  return html`
    ${background.length > 0 && html`<${Background} commands=${background} />`}
    ${queue.length > 0 && html`<${Queue} queue=${queue} paused=${!chat?.busy && !chat?.wait} />`}
    ${problem &&
    html`
      <${Callout} tone="warning" text=${say(problem)}>
        <${Button} look="outline" onClick=${() => checkEngine(provider)}>${t("Check again")}<//>
        <${Button} look="outline" onClick=${() => chooseEngine(other)}>
          ${t("Use {name}", { name: NAMES[other] })}
        <//>
      <//>
    `}
    ${chat?.worktree ? html`<${Standing} chat=${chat} visit=${visit}>${trust}<//>` : trust}
    ${worktree &&
    html`
      <${Intent} path=${project} race=${compare} within=${chat?.worktree?.branch} visit=${visit} />
    `}
    ${grown.length > 0 &&
    html`<${TerminalNews} sessions=${grown} onImported=${terminal.reload} />`}
    ${owed && html`<${Callout} text=${t("Choose one of the two replies to go on from.")} />`}
    ${switching &&
    html`
      <${Callout} icon="agent" text=${t("{name} will be told what it has missed.", { name })}>
        <${Button} onClick=${() => openDialog("HandoffPreview")}>${t("Preview")}<//>
      <//>
    `}
  `;
});

/** A number that rises when the user or the connection comes back, as files may have changed. */
function useVisit() {
  const [visit, setVisit] = useState(0);
  useEffect(() => {
    const count = () => setVisit((number) => number + 1);
    const unsubscribe = onEvent(({ type }) => type === "hello" && count());
    addEventListener("focus", count);
    return () => {
      unsubscribe();
      removeEventListener("focus", count);
    };
  }, []);
  return visit;
}
