// One button in place of a button for each of many engines, until it is pressed.

import "./phrases.js";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { html } from "../html.js";
import { t } from "../text/i18n.js";

/** @param {{look?: string, children: unknown}} props */
export function More({ look, children }) {
  const [open, setOpen] = useState(false);
  const group = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => group.current?.querySelector("button")?.focus(), [open]);
  return open
    ? html`<span ref=${group} class="row">${children}</span>`
    : html`<${Button} look=${look} onClick=${() => setOpen(true)}>${t("Another engine…")}<//>`;
}
