// Starts a build from a sentence. A build runs without a sandbox only if the user says so.

import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Select } from "../controls/Select.js";
import { html } from "../html.js";
import { post } from "../state/api.js";
import { asOption, orDefault, providers } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { openDialog } from "../state/overlays.js";
import { go } from "../state/route.js";
import { settings } from "../state/settings.js";
import { connection } from "../state/socket.js";
import { keep } from "../state/storage.js";
import { say, t } from "../text/i18n.js";
import { pathOf, useWish } from "./state.js";
import { WishBox } from "./WishBox.js";

export function Start({ sandboxes, templates }) {
  const live = useCell(connection, ({ mode }) => mode === "live");
  const { failover, speaker } = useCell(settings);
  const [wish, type] = useWish();
  const builders = providers("sandbox");
  const [provider, setProvider] = useState(orDefault(settings.value.provider, builders));
  const [template, setTemplate] = useState("");
  const [sandbox, setSandbox] = useState("bubblewrap");
  // That choice stands for the server's default, which can be used wherever `native` can.
  const kind = sandbox === "bubblewrap" ? undefined : sandbox;
  const lacking = sandbox !== "e2b" && templates[template]; // E2B has a Node of its own.
  const problems = live ? [sandboxes[kind ?? "native"], lacking].filter(Boolean) : [];

  async function start() {
    const choices = live ? { provider, sandbox: kind, failover, template: template || undefined } : {};
    const build = await post("/builds", choices);
    // From here the words are that build's draft, so a refusal leaves them there to send again.
    keep(`wish.${build.buildId}`, wish);
    try {
      await post(pathOf(build, "/requests"), { ...wish, speaker: speaker?.trim() || undefined });
      keep(`wish.${build.buildId}`, null);
    } finally {
      type("");
      go(`/build/${build.buildId}`);
    }
  }
  function chooseSandbox(choice) {
    if (choice !== "host") return setSandbox(choice);
    return openDialog("Confirm", {
      title: t("Build without a sandbox?"),
      text: t("The engine, and the code that it writes or installs, will run as you."),
      note: t("That code can read your files. Choose this only where there is no sandbox."),
      action: t("Use no sandbox"),
      onConfirm: async () => setSandbox(choice),
    });
  }

  const names = {
    bubblewrap: t("In a sandbox"),
    native: t("In the engine's sandbox"),
    e2b: "E2B",
    host: t("No sandbox"),
    static: t("Simple page"),
    react: t("React app"),
  };
  const options = (kinds) => Object.keys(kinds).map((id) => [id, names[id] ?? id]);
  const choices = html`
    <${Select}
      label=${t("Engine")}
      value=${provider}
      options=${builders.map(asOption)}
      onChange=${setProvider}
    />
    <${Select}
      label=${t("Kind of site")}
      value=${template}
      options=${[["", t("Choose for me")], ...options(templates)]}
      onChange=${setTemplate}
    />
    <${Select}
      label=${t("Sandbox")}
      data-access=${sandbox === "host" ? "full" : null}
      value=${sandbox}
      options=${options(sandboxes)}
      onChange=${chooseSandbox}
    />
  `;
  const example = t("A site for my bakery, with a menu and opening hours");
  const fill = () => type(example);
  return html`
    <div class="dock stack" data-engine=${live ? provider : "both"}>
      <${WishBox}
        text=${wish.message}
        placeholder=${example}
        blocked=${problems.length > 0}
        onType=${type}
        onSend=${start}
      >
        ${live ? choices : html`<${Button} onClick=${fill}>${t("Use the example")}<//>`}
      <//>
      ${problems.map((words) => html`<${Callout} tone="warning" text=${say(words)} />`)}
      ${!live &&
      html`<${Callout} text=${t("This is the demo: a script builds the page, not a model.")} />`}
    </div>
  `;
}
