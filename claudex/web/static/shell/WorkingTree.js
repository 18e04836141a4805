// The project's working tree against its last commit, read again whenever a turn ends.

import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { PagedDiff } from "../controls/PagedDiff.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { useLoad } from "../state/tasks.js";
import { thread } from "../state/thread.js";
import { t } from "../text/i18n.js";

export function WorkingTree() {
  const path = useCell(choice, (how) => how.project);
  const chat = useCell(thread, (state) => state.chat);
  const read = (offset) => path && get("/project/diff", { path, offset });
  const tree = useLoad(read, [path, chat?.busy, chat?.head]);
  if (!path) return html`<p class="quiet">${t("This chat has no folder.")}</p>`;
  const clean = html`<p class="quiet">${t("Nothing has changed since the last commit.")}</p>`;
  return html`
    <div class="row">
      <code class="quiet clip grow">${path}</code>
      <${Button} icon="retry" label=${t("Refresh")} onClick=${tree.reload} />
    </div>
    <${Loaded} from=${tree}>
      ${(found) => (found.diff ? html`<${PagedDiff} first=${found} read=${read} />` : clean)}
    <//>
  `;
}
