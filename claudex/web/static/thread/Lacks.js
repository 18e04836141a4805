// What an engine lacked after a switch, in one remark, with the way to give it that next time.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { choice, chooseShare } from "../state/choice.js";
import { say, t } from "../text/i18n.js";

/** @param {{parts: {kind: string, message: string, template: string, params: object}[]}} props */
export function Lacks({ parts }) {
  const { share } = useCell(choice);
  const text = parts.flatMap((part) => (part.kind === "lacks" ? say(part) : [])).join(" ");
  async function turnOn() {
    await chooseShare(true);
    document.getElementById("message")?.focus(); // The button is about to go.
  }
  return html`
    <${Callout} text=${text}>
      ${!share && html`<${Button} look="outline" onClick=${turnOn}>${t("Share in this chat")}<//>`}
    <//>
  `;
}
