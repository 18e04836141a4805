// What a build is doing now, with Stop; or why it is not, with the ways on.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { patch, post } from "../state/api.js";
import { NAMES, others, providers } from "../state/catalog.js";
import { say, t } from "../text/i18n.js";
import { E2B } from "./E2B.js";
import { alter, pathOf, restore } from "./state.js";
import { callout } from "./words.js";

export function Status({ build }) {
  const { state, doing, pause, provider, messages, checkpoints, head, lastGood } = build;
  const [other] = others(provider, providers("sandbox"));
  const stop = () => post(pathOf(build, "/stop"));
  const goOn = () => post(pathOf(build, "/continue"));
  const moveOn = () => patch(pathOf(build), { provider: other, model: null }).then(goOn);
  const unheard = messages.findLast(({ status }) => status === "failed");
  const current = checkpoints.findLast(({ commit }) => commit === head);
  const failedCheck = current?.good === false;
  const errors = failedCheck && [...(current.errors ?? []), ...current.reported].join("\n");
  const broken = state !== "working" && (failedCheck || pause?.kind === "broken");
  const goBack =
    broken &&
    lastGood &&
    lastGood !== head &&
    html`
      <${Button} look="primary" icon="undo" onClick=${() => restore(build, lastGood)}>
        ${t("Go back to what worked")}
      <//>
    `;
  const mend = () => alter(build, "/items", { title: t("Repair the page"), repair: true });
  const repair = html`<${Button} look="outline" onClick=${mend}>${t("Repair it")}<//>`;
  const waysOn = (words) => html`
    ${words?.kind === "usage_limit" &&
    html`
      <${Button} look="primary" data-engine=${other} onClick=${moveOn}>
        ${t("Continue with {name}", { name: NAMES[other] })}
      <//>
    `}
    <${Button} look="outline" icon="play" onClick=${goOn}>${t("Continue")}<//>
  `;
  const why = pause ? callout(pause) : { text: t("Paused") };
  return html`
    <div class="build-status stack">
      ${state === "working" &&
      html`
        <div class="doing">
          <span class="mark running" />
          <span class="grow" role="status">${doing ? say(doing) : t("Working…")}</span>
          <${Button} look="outline" icon="stop" onClick=${stop}>${t("Stop")}<//>
        </div>
      `}
      ${state === "paused" &&
      html`<${Callout} tone="warning" role="status" ...${why}>${goBack}${waysOn(pause)}<//>`}
      ${state !== "paused" &&
      unheard &&
      html`
        <${Callout} tone="warning" text=${t("A request was not handled. It has been kept.")}>
          ${waysOn(unheard.error)}
        <//>
      `}
      ${state === "idle" &&
      failedCheck &&
      html`
        <${Callout} tone="warning" text=${t("This version of the page has errors.")} folded=${errors}>
          ${goBack}${repair}
        <//>
      `}
      ${build.remote && html`<${E2B} build=${build} onResume=${goOn} />`}
    </div>
  `;
}
