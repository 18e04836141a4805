// What is known of each engine: models, billing, problems and allowances.

import { get, post } from "./api.js";
import { loadCatalog, providers } from "./catalog.js";
import { Cell } from "./cell.js";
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
    if (event.type === "hello") {
      // After a restart there may be other engines.
      (early || loadCatalog()).then(() => providers().forEach(checkEngine));
      // A failure leaves them unknown, which is how they are shown until an engine reports.
      get("/allowances").then((known) => allowances.patch(known), () => {});
    } else if (event.type === "allowances.updated") {
      allowances.patch({ [event.provider]: event.allowances });
    } else if (event.type === "turn.ended" && event.status === "completed") {
      providers().filter((provider) => engines.value[provider]?.problem).forEach(checkEngine);
    }
  });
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
