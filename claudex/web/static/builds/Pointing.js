// Pointing at something in the preview, to say what should change or to retype its words.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { submits } from "../controls/keys.js";
import { html } from "../html.js";
import { settings } from "../state/settings.js";
import { useTask } from "../state/tasks.js";
import { t } from "../text/i18n.js";
import { useMessages } from "./frame.js";
import { alter } from "./state.js";
import { labelOfTarget } from "./words.js";

/** @typedef {{target: {text: string, tag: string}, typeable: boolean}} Picked */

/**
 * What is typed in the frame is mirrored here, where it outlasts a reload of that page.
 * @param {{build: any, frame: import("./frame.js").FrameRef, onClose: () => void}} props
 */
export function Pointing({ build, frame, onClose }) {
  const [picked, setPicked] = useState(/** @type {Picked | null} */ (null));
  const [wish, setWish] = useState("");
  const [words, setWords] = useState(/** @type {string | null} */ (null));
  const requestId = useRef(crypto.randomUUID());
  const box = useRef(/** @type {HTMLInputElement | null} */ (null));
  const { run, pending } = useTask();
  const mode = words !== null ? "type" : picked ? "picked" : "pick";
  const tell = (/** @type {string} */ next) =>
    frame.current?.contentWindow?.postMessage({ claudex: "mode", mode: next }, "*");

  useLayoutEffect(() => {
    (mode === "picked" ? box : frame).current?.focus();
    tell(mode);
  }, [mode, picked]);
  useEffect(() => () => tell("off"), []);
  useMessages(frame, (message) => {
    if (message.claudex === "ready") tell(mode);
    if (message.claudex === "cancelled") onClose();
    if (message.claudex === "picked" && mode !== "type") setPicked(message);
    if (message.claudex === "typed" && mode === "type") setWords(String(message.text));
    if (message.claudex === "entered" && mode === "type") save(String(message.text));
  });

  /**
   * @param {string} route
   * @param {object} fields
   */
  function send(route, fields) {
    const body = { ...fields, target: picked?.target, requestId: requestId.current };
    return run(() => alter(build, route, body).then(onClose));
  }
  /** @param {string} text */
  function save(text) {
    if (text === picked?.target.text) onClose();
    else if (text.trim()) send("/wording", { text });
  }
  function submit() {
    const speaker = settings.value.speaker?.trim() || undefined;
    if (words !== null) save(words);
    else if (wish.trim()) send("/requests", { message: wish, speaker });
  }
  /** @param {KeyboardEvent} event */
  function press(event) {
    if (event.key === "Escape" && !event.isComposing) onClose();
    else if (event.target === box.current && submits(event, true)) submit();
  }

  const prompt = words === null ? t("What should change?") : t("The new words");
  const type = (/** @type {{target: HTMLInputElement}} */ { target }) =>
    (words === null ? setWish : setWords)(target.value);
  return html`
    <div class="pointing row" role="group" aria-label=${t("Point at something")} onKeyDown=${press}>
      ${picked
        ? html`
            <strong class="clip" dir="auto">${labelOfTarget(picked.target)}</strong>
            <input
              ref=${box}
              class="grow"
              aria-label=${prompt}
              placeholder=${prompt}
              value=${words ?? wish}
              onInput=${type}
            />
            ${picked.typeable &&
            words === null &&
            html`
              <${Button} icon="edit" onClick=${() => setWords(String(picked.target.text))}>
                ${t("Retype it")}
              <//>
            `}
            <${Button} look="primary" disabled=${pending || !(words ?? wish).trim()} onClick=${submit}>
              ${words === null ? t("Send") : t("Save")}
            <//>
          `
        : html`
            <span class="grow" role="status">
              ${t("Click what you want to change, or use the arrow keys and Enter.")}
            </span>
          `}
      <${Button} icon="close" label=${t("Cancel")} onClick=${onClose} />
    </div>
  `;
}
