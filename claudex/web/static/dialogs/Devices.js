// The paired devices, each with a way to revoke it, and a code for one more.

import { useEffect, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Callout } from "../controls/Callout.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { Invitation } from "../remote/Invitation.js";
import "../remote/ready.js";
import { get, post, remove } from "../state/api.js";
import { closeDialog } from "../state/overlays.js";
import { onEvent } from "../state/socket.js";
import { useLoad } from "../state/tasks.js";
import { moment } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

/** @typedef {{deviceId: string, name: string, lastUsedAt: number, connected: boolean}} Device */
/** @typedef {{devices: Device[], current: string | null, publicUrl: string | null}} Listing */

export function Devices() {
  const listing = useLoad(() => get("/devices"), []);
  const [pairing, setPairing] = useState(null);
  useEffect(
    () =>
      onEvent((/** @type {{type: string}} */ { type }) => {
        if (type === "device.paired") setPairing(null);
        if (type.startsWith("device.") || type === "hello") listing.reload();
      }),
    [],
  );
  const invite = async () => setPairing(await post("/pairings"));
  const setUp = t(
    "To reach Claudex from a phone, put an HTTPS tunnel or proxy in front of it, set `CLAUDEX_PUBLIC_URL` to its address, and restart. See `docs/remote.md`.",
  );
  /** @param {Listing} value */
  const show = ({ devices, current, publicUrl }) => html`
    <p>${t("A paired device can run commands as you, and read every chat.")}</p>
    ${!publicUrl && html`<${Callout} text=${setUp} />`}
    ${pairing && html`<${Invitation} key=${pairing} pairing=${pairing} />`}
    ${devices.map(
      (device) => html`<${Row} key=${device.deviceId} device=${device} current=${current} />`,
    )}
    ${!devices.length && !pairing && html`<p class="quiet">${t("No device is paired.")}</p>`}
    ${current && html`<p class="quiet">${t("Pair other devices where Claudex runs.")}</p>`}
  `;
  const known = /** @type {Listing | null} */ (listing.value);
  const footer =
    known?.publicUrl &&
    !known.current &&
    html`
      <${Button} look=${pairing ? "outline" : "primary"} onClick=${invite}>
        ${pairing ? t("New code") : t("Pair a device")}
      <//>
    `;
  return html`
    <${Dialog} title=${t("Devices")} footer=${footer}><${Loaded} from=${listing}>${show}<//><//>
  `;
}

/** @param {{device: Device, current: string | null}} props */
function Row({ device: { deviceId, name, lastUsedAt, connected }, current }) {
  const [sure, setSure] = useState(false);
  const mine = deviceId === current;
  async function revoke() {
    if (!sure) return setSure(true);
    await remove(`/devices/${deviceId}`);
    if (mine) closeDialog();
  }
  const use = connected ? t("Connected") : t("Last used: {time}", { time: moment(lastUsedAt) });
  return html`
    <div class="setting device" role="group" aria-label=${name}>
      <span class="grow">${name}<small>${mine ? t("This device") : use}</small></span>
      <${Button} look=${sure ? "danger" : "outline"} onClick=${revoke} onBlur=${() => setSure(false)}>
        ${sure ? t("Revoke now") : t("Revoke")}
      <//>
    </div>
  `;
}
