// A build's pictures: where they come from, which is where, and those that are not on the site.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { Select } from "../controls/Select.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { patch, post, remove } from "../state/api.js";
import { report } from "../state/overlays.js";
import { say, t } from "../text/i18n.js";
import { Origin, Thumbnail, Upload } from "./Picture.js";
import { Slot } from "./Slot.js";
import { pathOf, useBuild } from "./state.js";

export function Pictures({ buildId }) {
  const found = useBuild(buildId);
  return html`
    <${Dialog} title=${t("Pictures")} wide>
      <${Loaded} from=${found}>${() => html`<${Album} build=${found.value} />`}<//>
    <//>
  `;
}

function Album({ build }) {
  const { source, slots, pictures, generated, cap, problem } = build.album;
  const [lingers, setLingers] = useState(false);
  const sources = [
    ["uploads", t("My uploads")],
    ["openverse", t("Openverse search")],
    ["generated", t("Generated")],
  ];
  const notes = {
    uploads: t("Each upload goes to an empty place, by its file name and its shape."),
    openverse: t("Descriptions are sent to Openverse. A picture is shown with its credit."),
    generated:
      cap === null
        ? t("No image service is set up, so nothing is generated.")
        : t("Your image service may charge for each. Used: {generated} of {cap}.", {
            generated,
            cap,
          }),
  };
  const choose = (pictureSource) => patch(pathOf(build), { pictureSource }).catch(report);
  const spare = pictures.filter((one) => !slots.some((slot) => slot.pictureId === one.pictureId));
  async function discard({ pictureId }) {
    await remove(pathOf(build, `/pictures/${pictureId}`));
    if (build.checkpoints.some(({ files }) => files.some((name) => name.includes(pictureId)))) {
      setLingers(true);
    }
  }
  const unused = (picture) => html`
    <li key=${picture.pictureId}>
      <${Thumbnail} build=${build} pictureId=${picture.pictureId} />
      <div class="grow"><${Origin} picture=${picture} /></div>
      <${Button}
        icon="trash"
        label=${t("Delete")}
        onClick=${() => discard(picture)}
      />
    </li>
  `;
  return html`
    <div class="row">
      <span>${t("Fill empty places from")}</span>
      <${Select}
        label=${t("Fill empty places from")}
        value=${source}
        options=${sources}
        onChange=${choose}
      />
      <span class="grow" />
      <${Upload} build=${build} look="outline">${t("Upload pictures")}<//>
    </div>
    <p class="quiet">${notes[source]}</p>
    ${problem &&
    html`
      <${Callout} tone="error" role="status" text=${say(problem)}>
        <${Button} onClick=${() => post(pathOf(build, "/pictures/save"))}>${t("Retry")}<//>
      <//>
    `}
    ${lingers &&
    html`
      <${Callout}
        tone="warning"
        role="status"
        text=${t("Deleted. Earlier versions of the site still hold that picture, and so does an export with history. An export of the files does not.")}
      />
    `}
    <h3>${t("On the site")}</h3>
    <ul class="pictures stack">
      ${slots.map((slot) => html`<${Slot} key=${slot.slotId} build=${build} slot=${slot} />`)}
      ${slots.length === 0 &&
      html`<li class="quiet">${t("The site has no place for a picture yet. Ask for one.")}</li>`}
    </ul>
    ${spare.length > 0 &&
    html`<h3>${t("Not in use")}</h3><ul class="pictures spare stack">${spare.map(unused)}</ul>`}
  `;
}
