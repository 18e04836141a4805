// Reads what the server sends. Its phrases are fetched when it first says one, before that shows.

import { addServerPhrases, hasPhrase, loadPhrases } from "../text/i18n.js";

const TEMPLATE = /"template":("(?:[^"\\]|\\.)*")/g;

let earlier = Promise.resolve();

/** @type {(json: string) => Promise<any>} Answers come in the order of the calls. */
export function parse(json) {
  const lacking = () => [...json.matchAll(TEMPLATE)].some(([, key]) => !hasPhrase(JSON.parse(key)));
  earlier = earlier.then(async () => {
    if (!lacking()) return;
    await loadPhrases(); // Those of the first screen may still be on their way.
    if (lacking()) await addServerPhrases();
  });
  return earlier.then(() => JSON.parse(json));
}
