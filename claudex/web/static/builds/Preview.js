// The site as it is now, or as it was at a checkpoint, at a desktop's or a phone's width.

import { useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { dialog } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { explain, t } from "../text/i18n.js";
import { useTrail } from "./frame.js";
import { Pictures } from "./Pictures.js";
import { Pointing } from "./Pointing.js";
import { Relayed, relayed, relayedUrl } from "./Relayed.js";
import { pathOf } from "./state.js";
import { Timeline } from "./Timeline.js";

// The preview's origin is another port, so it cannot reach the token; nor may it navigate the page.
const SANDBOX =
  "allow-scripts allow-same-origin allow-forms allow-modals allow-downloads " +
  "allow-popups allow-popups-to-escape-sandbox";
const SCRUB_DELAY = 120;

export function Preview({ build }) {
  const { previewUrl, previewErrors, album } = build;
  const [width, setWidth] = useState("desktop");
  const [commit, setCommit] = useState(null); // The checkpoint in view, or null for now.
  const [drawn, setDrawn] = useState(null); // It stays up until the next has loaded.
  const [pointing, setPointing] = useState(false);
  const frame = useRef();
  const { visit, back, home, reload } = useTrail(frame);
  const view = async () =>
    commit && { commit, ...(await post(pathOf(build, `/checkpoints/${commit}/view`))) };
  const past = useLoad(view, [commit], SCRUB_DELAY);
  const next = past.value?.commit === commit ? past.value : null;
  const failure = commit && !past.loading && past.error;
  const settled = !commit || Boolean(failure) || drawn?.commit === commit;

  function travel(target) {
    setCommit(target);
    setPointing(false);
    if (!target) setDrawn(null);
  }
  // Each has a frame of its own, as changing a frame's address would add to the browser's history.
  const frames = [drawn, next?.commit !== drawn?.commit && next].filter(Boolean).map(
    (version) => html`
      <iframe
        key=${version.commit}
        class=${version === drawn ? "past" : "past coming"}
        title=${t("An earlier version of the site")}
        sandbox=${SANDBOX}
        src=${version.url}
        onLoad=${() => setDrawn(version)}
      />
    `,
  );
  const size = (name, text) => html`
    <${Button} aria-pressed=${width === name} onClick=${() => setWidth(name)}>${text}<//>
  `;
  const begun = Boolean(previewUrl) && build.checkpoints.length > 0;
  const shown = next?.url ?? previewUrl;
  const away = useCell(relayedUrl);
  const link = relayed ? away : shown;
  const now = relayed
    ? html`<${Relayed} url=${(commit && past.value?.url) || previewUrl} sandbox=${SANDBOX} frame=${frame} visit=${visit} onLoad=${() => setDrawn(next)} />`
    : html`<iframe key=${visit.key} ref=${frame} class="now" title=${t("The site")} sandbox=${SANDBOX} src=${previewUrl + visit.address.slice(1)} />`;
  const live = begun && !commit;
  const covered = Boolean(failure || (drawn && !relayed));
  const troubled = commit ? failure : previewErrors.length > 0;
  const wanting = album.problem || album.slots.some(({ problem }) => problem);
  const wrong = t("Something is wrong with the page.");
  return html`
    <section class="preview" aria-label=${t("Preview")}>
      <div class="preview-bar row">
        <span class="ways">
          <${Button} icon="left" label=${t("Back")} disabled=${!live || !back} onClick=${back} />
          <${Button} icon="retry" label=${t("Reload")} disabled=${!live} onClick=${reload} />
          <${Button} icon="home" label=${t("Home page")} disabled=${!live} onClick=${home} />
        </span>
        <span class="widths">${size("desktop", t("Desktop"))}${size("phone", t("Phone"))}</span>
        <span class="quiet grow">${t("This site's code runs in your browser.")}</span>
        <${Button} aria-pressed=${pointing} disabled=${!live} onClick=${() => setPointing(!pointing)}>
          ${t("Point and change")}
        <//>
        <${Button}
          icon=${wanting ? "alert" : null}
          title=${wanting ? t("Some pictures need your attention.") : null}
          onClick=${() => dialog.set({ View: Pictures, props: { buildId: build.buildId } })}
        >
          ${t("Pictures")}
        <//>
        ${begun &&
        link &&
        html`
          <a class="button" href=${link} target="_blank" rel="noreferrer">
            ${t("Open in a tab")}
          </a>
        `}
      </div>
      ${pointing &&
      html`<${Pointing} build=${build} frame=${frame} onClose=${() => setPointing(false)} />`}
      <div class="preview-errors" role="status" tabindex=${troubled ? 0 : null}>
        ${!commit &&
        previewErrors.length > 0 &&
        html`<${Callout} tone="error" text=${wrong} folded=${previewErrors.join("\n")} />`}
        ${failure &&
        html`<${Callout} tone="error" text=${explain(failure)} folded=${failure.words?.detail} />`}
      </div>
      <div class="screen" data-width=${width} data-past=${covered || null}>
        ${begun ? now : html`<p class="quiet">${t("The site will appear here.")}</p>`}
        ${!failure && !relayed && frames}
      </div>
      ${build.checkpoints.length > 0 &&
      html`<${Timeline} build=${build} commit=${commit} settled=${settled} onTravel=${travel} />`}
    </section>
  `;
}
