// What an engine lacks after a switch, in one remark, with the way to give it that.

import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { choice, chooseShare } from "../state/choice.js";
import { say, t } from "../text/i18n.js";

/** The pressed button is about to go. */
const focusMessage = () => document.getElementById("message")?.focus();

/**
 * @param {object} props
 * @param {{kind: string, message: string, template: string, params: object}[]} props.parts
 * @param {() => void} [props.onShared]
 */
export function Lacks({ parts, onShared = focusMessage }) {
  const { share } = useCell(choice);
  const text = parts.flatMap((part) => (part.kind === "lacks" ? say(part) : [])).join(" ");
  const turnOn = () => chooseShare(true).then(onShared);
  return html`
    <${Callout} text=${text}>
      ${!share && html`<${Button} look="outline" onClick=${turnOn}>${t("Share in this chat")}<//>`}
    <//>
  `;
}
