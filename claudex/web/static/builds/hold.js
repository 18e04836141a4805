// Keeps a step waiting while its editor is open. The server lets go if this tab vanishes.

import { useEffect } from "preact/hooks";
import { post } from "../state/api.js";
import { report } from "../state/overlays.js";

const RENEW_MS = 20_000;

/**
 * @param {string} path
 * @param {boolean} held
 */
export function useHold(path, held) {
  useEffect(() => {
    if (!held) return undefined;
    const holderId = crypto.randomUUID();
    let asked = post(path, { holderId }).catch(report);
    /** @param {boolean} still Each waits for the one before, so that the last word is the last. */
    const say = (still) =>
      (asked = asked.then(() => post(path, { holderId, held: still })).catch(() => {}));
    const timer = setInterval(() => say(true), RENEW_MS);
    return () => {
      clearInterval(timer);
      say(false);
    };
  }, [path, held]);
}
