// The JavaScript files that are neither linted nor type-checked, by their paths in the checkout.

import { readFileSync } from "node:fs";

export const VENDORED = "claudex/web/static/vendor/";

export const EXEMPT = readFileSync(new URL("exempt.txt", import.meta.url), "utf8")
  .split(/\r?\n/)
  .filter((line) => line && !line.startsWith("#"));
