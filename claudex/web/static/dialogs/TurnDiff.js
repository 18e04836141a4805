// Everything that one turn changed in the folder.

import { Loaded } from "../controls/Loaded.js";
import { PagedDiff } from "../controls/PagedDiff.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { useLoad } from "../state/tasks.js";
import { here } from "../state/turns.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

export function TurnDiff({ turnId }) {
  const read = (offset) => get(here(`/turns/${turnId}/diff`), { offset });
  const changes = useLoad(read, []);
  return html`
    <${Dialog} wide title=${t("What this turn changed")}>
      <${Loaded} from=${changes}>${(found) => html`<${PagedDiff} first=${found} read=${read} />`}<//>
    <//>
  `;
}
