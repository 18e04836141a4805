// Draws Markdown that is still growing: finished blocks are kept, and only the end is redrawn.

import { Marked } from "../vendor/marked.js";
import { cjk } from "./cjk.js";
import { CodeBlock } from "./code.js";
import { t } from "./i18n.js";
import { sanitize } from "./sanitize.js";

// More text can change the last block, and can join it to the one before, as with a list.
const OPEN_BLOCKS = 2;

const marked = new Marked(cjk, {
  breaks: true,
  tokenizer: { html() {}, tag() {} }, // HTML in a reply is text.
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    // An image would be fetched unasked, and its address can carry what the model has read.
    image({ href, text }) {
      const label = t("Image: {name}", { name: text || href });
      const tokens = [{ type: "text", raw: label, text: label }];
      return this.link({ href, text: label, tokens });
    },
  },
});

export class MarkdownView {
  #root;
  #blocks = []; // Each is `{raw, start, nodes, code?}`.

  constructor(root) {
    this.#root = root;
  }

  /** Until it is `done`, each `text` must be the one before with more at its end. */
  show(text, done) {
    const source = text.replace(/\r\n?/g, "\n");
    let index = done ? 0 : Math.max(this.#blocks.length - OPEN_BLOCKS, 0);
    let offset = index && this.#blocks[index].start;
    const tokens = marked.lexer(source.slice(offset));
    // A link's definition may come long after the block that uses it.
    if (done && Object.keys(tokens.links).length) this.#dropFrom(0);
    for (const token of tokens) {
      const start = Math.max(source.indexOf(token.raw, offset), offset);
      offset = start + token.raw.length;
      if (token.type !== "space") this.#place(index++, token, start);
    }
    this.#dropFrom(index);
    for (const { code } of done ? this.#blocks : this.#blocks.slice(-3, -1)) code?.colour();
  }

  #place(index, token, start) {
    const held = this.#blocks[index];
    if (held && (held.raw === token.raw || held.code?.growTo(token))) {
      Object.assign(held, { raw: token.raw, start });
      return;
    }
    this.#dropFrom(index);
    const code = token.type === "code" ? new CodeBlock(token) : null;
    const nodes = code ? [code.element] : draw(token);
    this.#blocks.push({ raw: token.raw, start, nodes, code });
    this.#root.append(...nodes);
  }

  #dropFrom(index) {
    for (const { nodes } of this.#blocks.splice(index)) nodes.forEach((node) => node.remove());
  }
}

function draw(token) {
  const fragment = sanitize(marked.parser([token]));
  for (const link of fragment.querySelectorAll("a[href]")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  }
  for (const table of fragment.querySelectorAll("table")) table.tabIndex = 0; // It may scroll.
  for (const nested of fragment.querySelectorAll("pre > code")) {
    const lang = nested.className.replace("language-", "");
    const code = new CodeBlock({ lang, text: nested.textContent.replace(/\n$/, "") });
    nested.parentNode.replaceWith(code.element);
    code.colour();
  }
  return [...fragment.children];
}
