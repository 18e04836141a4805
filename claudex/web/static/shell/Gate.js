// Asks for the token when there is none, or the server has refused it. Through a proxy, it pairs.

import { useEffect, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Sentence } from "../controls/Sentence.js";
import { onDemand } from "../demand.js";
import { html } from "../html.js";
import { useCell } from "../state/cell.js";
import { setToken, token } from "../state/token.js";
import { t } from "../text/i18n.js";

const Pair = onDemand("remote/Pair");
const codeInAddress = () => new URLSearchParams(location.hash.slice(1)).get("pair") ?? "";

export function Gate() {
  const refused = useCell(token, Boolean);
  const [code, setCode] = useState(codeInAddress);
  useEffect(() => {
    const read = () => setCode(codeInAddress());
    addEventListener("hashchange", read);
    return () => removeEventListener("hashchange", read);
  }, []);
  if (code || location.protocol === "https:") {
    return html`<${Pair} key=${code} offered=${code} revoked=${refused} />`;
  }
  function submit(event) {
    event.preventDefault();
    const pasted = event.target.elements.token.value.trim();
    setToken(new URLSearchParams(pasted.split("#")[1]).get("token") ?? pasted);
  }
  const advice = t("Open the address that `claudex serve` printed, or paste it here.");
  return html`
    <main class="notice-page">
      <img src="/static/icon.svg" alt="" width="40" height="40" />
      <h1>${refused ? t("That token was refused") : t("Claudex needs its token")}</h1>
      <p><${Sentence} text=${advice} /></p>
      <form class="row" onSubmit=${submit}>
        <input
          class="grow"
          name="token"
          type="password"
          autocomplete="off"
          aria-label=${t("Address or token")}
          placeholder=${t("Address or token")}
          required
        />
        <${Button} look="primary" type="submit">${t("Unlock")}<//>
      </form>
      <p class="quiet">${t("The token keeps other programs from running commands as you.")}</p>
    </main>
  `;
}
