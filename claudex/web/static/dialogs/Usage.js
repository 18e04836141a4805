// Where the allowance went. Its styles and phrases are fetched with it.

import { addStyles } from "../demand.js";
import { html } from "../html.js";
import { addPhrases, t } from "../text/i18n.js";
import { Spending } from "../usage/Spending.js";
import { Standings } from "../usage/Standings.js";
import { Dialog } from "./Dialog.js";

await Promise.all([addStyles("usage"), addPhrases("usage")]);

export function Usage() {
  return html`<${Dialog} title=${t("Usage")} wide><${Standings} /><${Spending} /><//>`;
}
