// The parts that show one picture, and the button that uploads some.

import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { post, Refusal, request } from "../state/api.js";
import { useTask } from "../state/tasks.js";
import { explain, t } from "../text/i18n.js";
import { pathOf } from "./state.js";

export const nameOfPicture = ({ name, credit }) => credit?.title || name || t("Untitled");

/** It is fetched by script, as a plain address could not carry the token. */
export function Thumbnail({ build, pictureId }) {
  const [url, setUrl] = useState(null);
  useEffect(() => {
    setUrl(null);
    if (!pictureId) return;
    const leaving = new AbortController();
    let made;
    request("GET", pathOf(build, `/pictures/${pictureId}`), { signal: leaving.signal })
      .then((response) => response.blob())
      .then((blob) => setUrl((made = URL.createObjectURL(blob))))
      .catch(() => {}); // Its frame stays empty, and its words are beside it.
    return () => {
      leaving.abort();
      URL.revokeObjectURL(made);
    };
  }, [pictureId]);
  return html`<span class="picture">${url && html`<img src=${url} alt="" />`}</span>`;
}

export function Origin({ picture }) {
  const { source, credit } = picture;
  const link = (text, href) => html`<a href=${href} target="_blank" rel="noreferrer">${text}</a>`;
  if (!credit) {
    const how = source === "generated" ? t("Generated") : t("Uploaded");
    return html`<small class="clip">${how} · ${nameOfPicture(picture)}</small>`;
  }
  const work = [credit.title || t("Untitled"), credit.creator].filter(Boolean).join(" · ");
  return html`
    <small>${link(work, credit.sourceUrl)} · ${link(credit.licence, credit.licenceUrl)}</small>
  `;
}

/** One file for `slotId` or, without it, any number. A bad one does not keep the others out. */
export function Upload({ build, slotId, children, ...rest }) {
  const input = useRef();
  const { run, pending } = useTask();
  async function send(files) {
    const faults = [];
    const more = files.length > 1; // So that they are matched to their places together.
    for (const file of files) {
      await post(pathOf(build, "/pictures"), file, { name: file.name, slotId, more }).catch(
        (error) => faults.push(`${file.name}: ${explain(error)}`),
      );
    }
    if (more) await post(pathOf(build, "/pictures/save"));
    if (faults.length) throw new Refusal({ kind: "bad_request", message: faults.join(" ") });
  }
  function chosen({ target }) {
    const files = [...target.files];
    target.value = ""; // So that the same file can be chosen again.
    run(() => send(files));
  }
  return html`
    <input ref=${input} type="file" accept="image/*" multiple=${!slotId} hidden onChange=${chosen} />
    <${Button} icon="export" disabled=${pending} onClick=${() => input.current.click()} ...${rest}>
      ${children}
    <//>
  `;
}
