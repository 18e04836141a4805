// The line under the composer: the folder, what may be done there, the context used, who pays.

import { Button } from "../controls/Button.js";
import { Select } from "../controls/Select.js";
import { onDemand } from "../demand.js";
import { html, memo } from "../html.js";
import { can } from "../state/catalog.js";
import { useCell } from "../state/cell.js";
import { choice, choose, chooseWorkplace } from "../state/choice.js";
import { engines } from "../state/engines.js";
import { attempt, openDialog } from "../state/overlays.js";
import { thread } from "../state/thread.js";
import { baseName, percent, projectOf } from "../text/format.js";
import { say, t } from "../text/i18n.js";

const Choice = onDemand("worktrees/Choice");

export const Workplace = memo(() => {
  const { provider, project, access, plan, compare, worktree } = useCell(choice);
  const folder = useCell(thread, ({ chat }) => chat && projectOf(chat)) ?? project;
  const onlyReads = compare && !worktree;
  const { billing, simulated } = useCell(engines)[provider] ?? {};
  const share = useCell(thread, ({ turns }) => contextShare(turns, provider));
  const used = t("Context {share} full", { share: percent(share) });
  const levels = [
    ["read", t("Read only")],
    ["ask", t("Ask first")],
    ["edit", t("Edit files")],
    ["full", t("Full access")],
  ];
  const onPick = (path) => chooseWorkplace({ project: path });
  const pickFolder = () => openDialog("Folders", { current: folder, onPick });
  return html`
    <div class="workplace row">
      <${Button} icon="folder" title=${folder} onClick=${pickFolder}>
        ${folder ? baseName(folder) : t("No folder")}
      <//>
      ${project &&
      html`
        <${Select}
          label=${t("Access")}
          data-access=${access}
          value=${onlyReads ? "read" : access}
          disabled=${onlyReads}
          options=${levels}
          onChange=${changeAccess}
        />
        <${Button}
          icon="shield"
          label=${t("Allowed commands")}
          onClick=${() => openDialog("Rules", { project })}
        />
        <${Button} icon="plan" aria-pressed=${plan} onClick=${() => choose({ plan: !plan })}>
          ${t("Plan")}
        <//>
        <${Choice} />
      `}
      <span class="grow" />
      ${share !== null &&
      (can(provider, "compact")
        ? html`<${Button} title=${t("Compact")} onClick=${() => openDialog("Compact")}>${used}<//>`
        : html`<small>${used}</small>`)}
      ${billing &&
      !simulated &&
      !compare &&
      html`
        <${Button} look="billing" onClick=${() => openDialog("Engines")}>
          ${t("Billed: {payer}", { payer: say(billing) })}
        <//>
      `}
    </div>
  `;
});

function changeAccess(access) {
  if (access !== "full") return attempt(() => chooseWorkplace({ access }));
  return openDialog("Confirm", {
    title: t("Give full access?"),
    text: t("Nothing will ask first. The engine can run any command and change any file you can."),
    note: t("Undo covers only this folder."),
    action: t("Give full access"),
    onConfirm: () => chooseWorkplace({ access }),
  });
}

function contextShare(turns, provider) {
  const own = (turn) => turn.provider === provider && turn.usage && turn.origin !== "review";
  const usage = turns.findLast(own)?.usage;
  return usage?.contextTokens && usage.contextWindow
    ? usage.contextTokens / usage.contextWindow
    : null;
}
