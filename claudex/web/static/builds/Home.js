// Where a build is started, and the list of those that there are.

import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { Header } from "../shell/Header.js";
import { followLink } from "../state/route.js";
import { moment } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Start } from "./Start.js";
import { confirmDelete, nameOf, useBuilds } from "./state.js";
import { labelOf } from "./words.js";

export function Home() {
  const show = ({ builds, sandboxes, templates }) => html`
    <${Start} sandboxes=${sandboxes} templates=${templates} />
    ${builds.length > 0 &&
    html`
      <h2 class="quiet">${t("Your builds")}</h2>
      <ul class="build-list">${builds.map(row)}</ul>
    `}
  `;
  return html`
    <${Header} title=${t("Builds")} />
    <main class="build-home">
      <div class="stack">
        <div class="welcome">
          <h2>${t("Say what you want, and watch it grow")}</h2>
          <p>${t("Describe a site in your own words. You can ask for changes as it is built.")}</p>
        </div>
        <${Loaded} from=${useBuilds()}>${show}<//>
      </div>
    </main>
  `;
}

function row(build) {
  const name = nameOf(build);
  const states = { working: t("Working…"), paused: t("Paused") };
  return html`
    <li key=${build.buildId} class="card">
      <a href="/build/${build.buildId}" onClick=${followLink}>
        <strong class="clip" dir="auto">${name}</strong>
        <span class="quiet">${states[build.state] ?? moment(build.updatedAt)}</span>
      </a>
      ${labelOf(build) && html`<span class="tag">${labelOf(build)}</span>`}
      <${Button}
        icon="trash"
        label=${t("Delete {name}", { name })}
        onClick=${() => confirmDelete(build)}
      />
    </li>
  `;
}
