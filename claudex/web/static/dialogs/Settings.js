// The preferences of this browser.

import { Button } from "../controls/Button.js";
import { Select } from "../controls/Select.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { spellKeys } from "../shell/shortcuts.js";
import { useCell } from "../state/cell.js";
import { choice, chooseShare } from "../state/choice.js";
import { attempt, openDialog, tell } from "../state/overlays.js";
import { changeSettings, settings } from "../state/settings.js";
import { LANGUAGES, t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

const PushStatus = onDemand("inbox/PushStatus");

export function Settings() {
  const values = { ...useCell(settings), share: useCell(choice).share };
  const set = (name) => (value) => changeSettings({ [name]: value });
  const menu = (name, label, options) => html`
    <div class="setting">
      <span class="grow">${label}</span>
      <${Select} label=${label} value=${values[name]} options=${options} onChange=${set(name)} />
    </div>
  `;
  const toggle = (name, label, note, change = set(name)) => html`
    <label class="setting">
      <span class="grow">${label}<small>${note}</small></span>
      <input
        type="checkbox"
        role="switch"
        checked=${values[name]}
        onChange=${(event) => change(event.target.checked)}
      />
    </label>
  `;
  return html`
    <${Dialog} title=${t("Settings")}>
      ${menu("language", t("Language"), [
        ["auto", t("Same as the browser")],
        ...Object.entries(LANGUAGES),
      ])}
      ${menu("theme", t("Theme"), [
        ["auto", t("Same as the system")],
        ["light", t("Light")],
        ["dark", t("Dark")],
      ])}
      ${toggle(
        "failover",
        t("Fail over automatically"),
        t("When an allowance runs out, the next engine in the failover order carries the turn on."),
      )}
      ${toggle(
        "share",
        t("Share tools between engines"),
        t("Each gets the other's MCP servers, skills and personal instructions, in this chat and new ones."),
        changeShare,
      )}
      ${toggle(
        "notify",
        t("Notify me"),
        t("When a turn ends or needs an answer, and nobody is looking at it."),
        changeNotify,
      )}
      ${values.notify && html`<${PushStatus} />`}
      ${toggle(
        "enterSends",
        t("Enter sends"),
        t("Otherwise Enter starts a new line, and {keys} sends.", { keys: spellKeys("Enter") }),
      )}
      <div class="setting">
        <span class="grow">${t("Backup and storage")}</span>
        <${Button} look="outline" aria-label=${t("Manage backup and storage")} onClick=${() => openDialog("Storage")}>
          ${t("Manage")}
        <//>
      </div>
      <div class="setting">
        <span class="grow">${t("Use Claudex from a phone")}</span>
        <${Button} look="outline" onClick=${() => openDialog("Devices")}>${t("Devices")}<//>
      </div>
    <//>
  `;
}

function changeShare(share) {
  changeSettings({ share });
  attempt(() => chooseShare(share));
}

async function changeNotify(notify) {
  const asked = notify && window.Notification?.requestPermission();
  changeSettings({ notify });
  if (!notify || (await asked) === "granted") return;
  changeSettings({ notify: false });
  const why = asked
    ? t("The browser blocks notifications. Allow them in its site settings.")
    : t("This browser has no notifications. On an iPhone, add Claudex to the Home Screen first.");
  tell(why, { error: true });
}
