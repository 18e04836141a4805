// One build: the conversation and the plan on one side, the preview and its history on the other.

import { useEffect, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { Header } from "../shell/Header.js";
import { download } from "../state/api.js";
import { dialog, layout, openDialog } from "../state/overlays.js";
import { go } from "../state/route.js";
import { t } from "../text/i18n.js";
import { BuildSettings } from "./BuildSettings.js";
import { Conversation } from "./Conversation.js";
import { Plan } from "./Plan.js";
import { Preview } from "./Preview.js";
import { Prompts } from "./Prompts.js";
import { Publish } from "./Publish.js";
import { Request } from "./Request.js";
import { confirmDelete, nameOf, pathOf, useBuild } from "./state.js";
import { Status } from "./Status.js";
import { labelOf } from "./words.js";

export function Workshop({ buildId }) {
  const found = useBuild(buildId);
  const build = found.value;
  const [side, setSide] = useState("talk"); // Which half shows where there is room for only one.
  useEffect(() => {
    layout.patch({ sidebar: false }); // The preview needs the room.
    return () => layout.patch({ sidebar: !layout.value.narrow });
  }, []);

  const publish = () => dialog.set({ View: Publish, props: { buildId } });
  const tab = (name, text) => html`
    <${Button} aria-pressed=${side === name} onClick=${() => setSide(name)}>${text}<//>
  `;
  const show = () => html`
    <div class="sides">${tab("talk", t("Conversation"))}${tab("preview", t("Preview"))}</div>
    <div class="talk">
      <${Plan} build=${build} />
      <${Conversation} build=${build} />
      <div class="dock stack"><${Status} build=${build} /><${Request} build=${build} /></div>
    </div>
    <${Preview} build=${build} />
  `;
  return html`
    <${Header}
      title=${build ? nameOf(build) : t("Builds")}
      tag=${build && labelOf(build)}
      menu=${build && { label: t("Build menu"), items: menuItems(build) }}
    >
      ${build?.head &&
      html`
        <${Button} look="outline publish" icon="export" label=${t("Publish")} onClick=${publish}>
          ${t("Publish")}
        <//>
      `}
      <${Button} icon="site" label=${t("All builds")} onClick=${() => go("/builds")} />
    <//>
    <main class="workshop" data-side=${side} data-engine=${build?.provider}>
      <${Loaded} from=${found}>${show}<//>
    </main>
  `;
}

function menuItems(build) {
  const save = (format, ending) => () =>
    download(pathOf(build, "/export"), { format }, `${nameOf(build)}.${ending}`);
  const saveHistory = () =>
    openDialog("Confirm", {
      title: t("Export with history?"),
      text: t("It holds every earlier version, with any words and pictures that you have since deleted."),
      action: t("Export"),
      onConfirm: save("git", "bundle"),
    });
  return [
    ["settings", t("Name and engine"), () => dialog.set({ View: BuildSettings, props: { build } })],
    ["read", t("Prompts used"), () => dialog.set({ View: Prompts, props: { build } })],
    ["export", t("Export the files (zip)"), save("zip", "zip")],
    ["export", t("Export with history (git)"), saveHistory],
    ["trash", t("Delete"), () => confirmDelete(build, () => go("/builds", { replace: true }))],
  ];
}
