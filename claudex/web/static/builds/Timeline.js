// A build's checkpoints, to play or to scrub through, each with its request and its files.

import { useEffect, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { tell } from "../state/overlays.js";
import { moment } from "../text/format.js";
import { t } from "../text/i18n.js";
import { restore } from "./state.js";
import { subjectOf } from "./words.js";

const PLAY_STEP = 1_200;

/** `commit` is the checkpoint in view, or null for now. It is `settled` once it has been drawn. */
export function Timeline({ build, commit, settled, onTravel }) {
  const { checkpoints, head } = build;
  const [playing, setPlaying] = useState(false);
  const index = commit ? checkpoints.findIndex((c) => c.commit === commit) : checkpoints.length;
  const shown = checkpoints[index] ?? checkpoints.at(-1);
  const moveTo = (position) => onTravel(checkpoints[position]?.commit ?? null);

  useEffect(() => {
    if (!playing || !settled) return;
    if (!commit) return setPlaying(false);
    const timer = setTimeout(() => moveTo(index + 1), PLAY_STEP);
    return () => clearTimeout(timer);
  }, [playing, settled, commit, checkpoints.length]);

  function toggle() {
    if (!playing && !commit) moveTo(0);
    setPlaying(!playing);
  }
  function scrub(position) {
    setPlaying(false);
    moveTo(position);
  }
  async function bringBack() {
    await restore(build, commit);
    scrub(-1);
    tell(t("Restored. The later versions are still in the timeline."));
  }
  const where = commit ? `${index + 1}/${checkpoints.length}` : t("Now");
  const request = shown.request.join(", ");
  const subject = subjectOf(shown.subject);
  const files = shown.files.join(", ");
  return html`
    <div class="timeline" role="group" aria-label=${t("Timeline")}>
      <div class="row">
        <${Button}
          icon=${playing ? "pause" : "play"}
          label=${playing ? t("Pause") : t("Play the history")}
          onClick=${toggle}
        />
        <input
          class="grow"
          type="range"
          max=${checkpoints.length}
          value=${index}
          aria-label=${t("Version")}
          aria-valuetext="${where}: ${subject}"
          onInput=${(event) => scrub(event.target.valueAsNumber)}
        />
        <span class="position">${settled ? where : html`<span class="mark running" />`}</span>
      </div>
      <div class="row">
        <div class="checkpoint grow">
          <strong class="clip" title=${subject}>${subject}</strong>
          <small class="clip" title=${request}>
            ${moment(shown.createdAt)}${request && ` · ${t("For: {request}", { request })}`}
          </small>
          <small class="clip" title=${files}><code>${files}</code></small>
        </div>
        ${shown.commit === build.publications[0]?.commit &&
        html`<span class="tag">${t("Online")}</span>`}
        ${shown.good === false &&
        html`<span class="tag">${shown.brought.length ? t("Brought in an error") : t("Has errors")}</span>`}
        ${commit &&
        html`
          <${Button} onClick=${() => scrub(-1)}>${t("Back to now")}<//>
          <${Button} look="outline" icon="undo" disabled=${commit === head} onClick=${bringBack}>
            ${t("Restore")}
          <//>
        `}
      </div>
    </div>
  `;
}
