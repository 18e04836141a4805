// What `make lint` asks of every JavaScript file that scripts/js/exempt.txt does not list.

import js from "@eslint/js";
import { includeIgnoreFile } from "eslint/config";
import globals from "globals";
import { join } from "node:path";
import { EXEMPT, VENDORED } from "./scripts/js/files.mjs";

export default [
  includeIgnoreFile(join(import.meta.dirname, ".gitignore")),
  { ignores: [...EXEMPT, `${VENDORED}**`] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  // A .js file runs in a browser, and a .mjs or .cjs file in Node.
  { files: ["**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.{mjs,cjs}"], languageOptions: { globals: globals.node } },
];
