// Says something more to a build, under a name if several people are speaking.

import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { changeSettings, settings } from "../state/settings.js";
import { t } from "../text/i18n.js";
import { sends } from "../thread/scrolling.js";
import { alter, useWish } from "./state.js";
import { WishBox } from "./WishBox.js";

export function Request({ build }) {
  const { speaker } = useCell(settings);
  const [wish, type] = useWish(build.buildId);
  async function send() {
    await alter(build, "/requests", { ...wish, speaker: speaker.trim() || undefined });
    type("");
    sends.set(sends.value + 1);
  }
  const placeholder = t("Ask for a change, even while it works");
  return html`
    <${WishBox}
      build=${build}
      text=${wish.message}
      placeholder=${placeholder}
      onType=${type}
      onSend=${send}
    >
      <input
        class="speaker"
        aria-label=${t("Your name (optional)")}
        placeholder=${t("Your name (optional)")}
        value=${speaker}
        onInput=${(event) => changeSettings({ speaker: event.target.value })}
      />
    <//>
  `;
}
