// What is known of each engine: models, billing, problems and allowances.

import { useEffect } from "preact/hooks";
import { get, post } from "./api.js";
import { crowded, loadCatalog, providers } from "./catalog.js";
import { Cell, useCell } from "./cell.js";
import { connection, onEvent } from "./socket.js";
import { token } from "./token.js";

export { NAMES } from "./catalog.js";

/** For each provider, what `GET /api/engines/{provider}` said, or nothing while it is asked. */
export const engines = new Cell({});
export const allowances = new Cell({});

export function followEngines() {
  let early = token.value && loadCatalog(); // Beside the socket's handshake, not after it.
  connection.subscribe(({ status }) => {
    if (status === "offline" || status === "locked") early = null;
  });
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) providers().forEach(refreshAllowances);
  });
  onEvent((event) => {
    if (event.type === "hello" || event.type === "engines.updated") {
      // After a restart there may be other engines. Each check starts a process.
      const wanted = (provider) => !crowded() || provider in engines.value;
      (early || loadCatalog()).then(() => providers().filter(wanted).forEach(checkEngine));
      early = null;
      // A failure leaves them unknown, which is how they are shown until an engine reports.
      get("/allowances").then((known) => allowances.patch(known), () => {});
    } else if (event.type === "allowances.updated") {
      allowances.patch({ [event.provider]: event.allowances });
    } else if (event.type === "turn.ended" && event.status === "completed") {
      providers().filter((provider) => engines.value[provider]?.problem).forEach(checkEngine);
    }
  });
}

/** What is known of an engine. One of many is checked only once it is shown. */
export function useEngine(provider) {
  useEffect(() => {
    if (!provider || !crowded() || provider in engines.value) return;
    engines.patch({ [provider]: null });
    checkEngine(provider);
  }, [provider]);
  return useCell(engines)[provider];
}

export async function checkEngine(provider) {
  try {
    engines.patch({ [provider]: await get(`/engines/${provider}`) });
    refreshAllowances(provider);
  } catch ({ words }) {
    if (words?.kind !== "offline") engines.patch({ [provider]: { models: [], problem: words } });
  }
}

/** What is new comes as an event. After a failure, what was last reported stays. */
function refreshAllowances(provider) {
  if (engines.value[provider]?.billing?.kind !== "subscription") return;
  post("/allowances/refresh", { provider }).catch(() => {});
}
