// The way into build mode. Its styles and phrases are fetched with it, before it is first drawn.

import { addStyles } from "../demand.js";
import { html } from "../html.js";
import { addPhrases } from "../text/i18n.js";
import { Home } from "./Home.js";
import { Workshop } from "./Workshop.js";

await Promise.all([
  ...["builds", "publish"].map(addStyles),
  addPhrases("builds", "e2b", "publish", "speech"),
]);

export function Builds({ buildId }) {
  return buildId ? html`<${Workshop} key=${buildId} buildId=${buildId} />` : html`<${Home} />`;
}
