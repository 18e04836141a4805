// A pairing code, to scan or to type, until it expires.

import { useEffect, useState } from "preact/hooks";
import { CopyButton } from "../controls/CopyButton.js";
import { html } from "../html.js";
import { moment } from "../text/format.js";
import { t } from "../text/i18n.js";

const QUIET_ZONE = 4; // The margin that a scanner needs, in modules.

/** @typedef {{code: string, url: string, expiresAt: number, qr: string[]}} Pairing */

/** @param {{pairing: Pairing}} props */
export function Invitation({ pairing: { code, url, expiresAt, qr } }) {
  const [expired, setExpired] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setExpired(true), expiresAt * 1_000 - Date.now());
    return () => clearTimeout(timer);
  }, [expiresAt]);
  if (expired) return html`<p role="status">${t("That code has expired.")}</p>`;
  const address = new URL(url).origin;
  return html`
    <div class="invitation">
      <${QrCode} rows=${qr} />
      <div class="stack" role="status">
        <p>${t("Scan this with the device's camera. Or open {address} on it, and type:", { address })}</p>
        <p class="row">
          <strong class="pairing-code">${code}</strong>
          <${CopyButton} label=${t("Copy the link")} text=${() => url} />
        </p>
        <p class="quiet">${t("Good once, until {time}.", { time: moment(expiresAt) })}</p>
      </div>
    </div>
  `;
}

/** @param {{rows: string[]}} props */
function QrCode({ rows }) {
  const side = rows.length + 2 * QUIET_ZONE;
  const runs = rows.flatMap((row, y) =>
    [...row.matchAll(/1+/g)].map(({ 0: run, index }) => `M${index} ${y}h${run.length}v1H${index}z`),
  );
  const box = `${-QUIET_ZONE} ${-QUIET_ZONE} ${side} ${side}`;
  return html`
    <svg class="qr" viewBox=${box} role="img" aria-label=${t("QR code")}>
      <path d=${runs.join("")} />
    </svg>
  `;
}
