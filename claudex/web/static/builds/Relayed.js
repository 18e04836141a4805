// The preview, on a page that came through a proxy. Every site then has the same address and a
// cookie chooses among them, so a browser shows one at a time.

import { useEffect, useMemo, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { Cell, useCell } from "../state/cell.js";
import { onEvent } from "../state/socket.js";
import { keep, onKeptElsewhere } from "../state/storage.js";
import { useLoad } from "../state/tasks.js";
import { t } from "../text/i18n.js";

export const relayed = location.protocol === "https:";

/** The address of the site in view, for a tab of its own. */
export const relayedUrl = new Cell(null);

const takenElsewhere = new Cell(null); // The site that another tab has since chosen.

onKeptElsewhere("preview", (/** @type {string} */ url) => takenElsewhere.set(url));

/**
 * @param {object} props
 * @param {string} props.url The one on loopback.
 * @param {string} props.sandbox
 * @param {import("./frame.js").FrameRef} props.frame
 * @param {{key: number, address: string}} props.visit Where the user has last sent the frame.
 * @param {() => void} props.onLoad
 */
export function Relayed({ url, sandbox, frame, visit, onLoad }) {
  const taken = useCell(takenElsewhere);
  const [boot, setBoot] = useState(0);
  const displaced = Boolean(taken) && taken !== url;
  const entry = useLoad(() => !displaced && enter(url), [url, displaced, boot]);
  useEffect(() => takenElsewhere.set(null), [url]);
  // A pass does not outlast the server, which may have restarted while we were away.
  useEffect(
    () => onEvent((/** @type {{type: string}} */ { type }) => type === "hello" && setBoot(Date.now())),
    [],
  );
  const src = /** @type {{url: string | null} | null} */ (entry.value)?.url;
  useEffect(() => {
    relayedUrl.set(src ? new URL(src).origin : null);
    return () => relayedUrl.set(null);
  }, [src]);
  const entered = useMemo(() => visit.key, [src]) !== visit.key; // A ticket is good once.
  if (displaced) {
    return html`
      <${Callout} text=${t("Another tab is showing a preview. From here, one can be shown at a time.")}>
        <${Button} look="outline" onClick=${() => takenElsewhere.set(null)}>${t("Show it here")}<//>
      <//>
    `;
  }
  const setUp = t(
    "To see the site on this device, give Claudex a second HTTPS address in `CLAUDEX_PREVIEW_URL`, and restart it. See `docs/remote.md`.",
  );
  const show = () =>
    src
      ? html`
          <iframe
            key="${visit.key} ${src}"
            ref=${frame}
            class="now"
            title=${t("The site")}
            sandbox=${sandbox}
            src=${entered ? new URL(visit.address, src).href : src}
            onLoad=${onLoad}
          />
        `
      : html`<${Callout} text=${setUp} />`;
  return html`<${Loaded} from=${entry}>${show}<//>`;
}

/** @param {string} url */
function enter(url) {
  keep("preview", url);
  return post("/preview-tickets", { url });
}
