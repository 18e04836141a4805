// The user's preferences, which belong to this browser and are shared by its tabs.

import { Cell } from "./cell.js";
import { keep, onKeptElsewhere, recall } from "./storage.js";

const DEFAULTS = {
  language: "auto",
  theme: "auto",
  failover: false,
  share: false,
  notify: false,
  enterSends: true,
  speaker: "", // The name under which the user speaks in a build.
  provider: null, // This and `picks` are what was last chosen, for the next new chat.
  picks: {},
};

export const settings = new Cell({ ...DEFAULTS, ...recall("settings") });

onKeptElsewhere("settings", (kept) => settings.set({ ...DEFAULTS, ...kept }));

export function changeSettings(fields) {
  settings.patch(fields);
  keep("settings", settings.value);
}

export function followTheme() {
  settings.follow(({ theme }) => (document.documentElement.dataset.theme = theme));
}
