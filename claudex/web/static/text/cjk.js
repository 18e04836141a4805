// Markdown's rules expect spaces between words. These make it read Chinese and Japanese as meant.

import { Tokenizer } from "../vendor/marked.js";

const CJK = /[\p{sc=Han}\p{sc=Hang}\u3001-\u30ff\uff01-\uff9f]/u;
const ASTERISKS = /([^*]?)(\*+)(?=([^*]?))/gu;
const LINK = /^(https?:\/\/|www\.)[^\s<]*?(?=[、。〈-】〔-〟！（），．：；？［］｡-､“”‘’…])/i;

/**
 * Asterisks after a mark cannot close if a letter follows, so that mark is masked as a letter.
 * @param {string} text
 */
function emStrongMask(text) {
  const open = new Set();
  return text.replace(ASTERISKS, (whole, before, run, after) => {
    const closes = before.trim() && open.delete(run);
    if (!closes && after.trim()) open.add(run);
    return closes && CJK.test(before + after) ? "a".repeat(before.length) + run : whole;
  });
}

/** @type {any} The vendored library comes with no types. */
export const cjk = {
  hooks: { emStrongMask },
  // One that gives false leaves the text to the usual rule.
  tokenizer: {
    /** @type {(this: Tokenizer, text: string, masked: string, before: string) => unknown} */
    emStrong(text, masked, before) {
      const opens = text[0] === "*" && CJK.test(before + text.match(/^\*+(.?)/)?.[1]);
      return opens && Tokenizer.prototype.emStrong.call(this, text, masked, "");
    },
    del: (/** @type {string} */ text) => (text.startsWith("~~") ? false : undefined), // Not in 3~5.
  },
  extensions: [
    {
      name: "linkBeforeFullStop",
      level: "inline",
      /** @type {(this: any, text: string) => unknown} */
      tokenizer(text) {
        const found = !this.lexer.state.inLink && LINK.exec(text);
        return found ? this.lexer.tokenizer.url(found[0]) : undefined;
      },
    },
  ],
};
