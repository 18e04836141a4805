// Served after reporter.js. When Claudex's page asks, it lets the user pick an element, with the
// mouse or the arrow keys, and retype its words in place. The other end is builds/Pointing.js.
(() => {
  if (parent === window) return;
  const MAX_TEXT = 2000;
  const STOPS = "h1, h2, h3, h4, p, a, button, li, dt, dd, label, summary, img, svg, [role=img]";
  const OWN_FILE = /\/(src\/[^\s?:)]+)/; // In a stack that React keeps while developing.

  /** @type {"off" | "pick" | "picked" | "type"} */
  let mode = "off";
  /** @type {Element | null} */
  let current = null;
  /** @type {{copy: HTMLElement, original: Element} | null} */
  let typing = null;
  const box = document.createElement("claudex-pointer");
  box.style.cssText = `position:fixed;z-index:2147483647;pointer-events:none;border-radius:4px;
    outline:2px solid #2563eb;outline-offset:2px;background:#2563eb14`;

  const tell = (/** @type {string} */ claudex, fields = {}) =>
    parent.postMessage({ claudex, ...fields }, "*");
  const wordsOf = (/** @type {Element} */ node) =>
    (node.textContent ?? "").replace(/\s+/g, " ").trim();

  function outline() {
    if (!current) return box.remove();
    const { left, top, width, height } = current.getBoundingClientRect();
    for (const [name, pixels] of Object.entries({ left, top, width, height })) {
      box.style.setProperty(name, `${pixels}px`);
    }
    if (!box.isConnected) document.documentElement.append(box);
  }

  /** @type {(node: Element) => string} */
  function selectorOf(node) {
    const above = node.parentElement;
    if (node.id) return `${node.localName}#${CSS.escape(node.id)}`;
    if (!above || node === document.body) return node.localName;
    const alike = [...above.children].filter((other) => other.localName === node.localName);
    const place = alike.length > 1 ? `:nth-of-type(${alike.indexOf(node) + 1})` : "";
    return `${selectorOf(above)} > ${node.localName}${place}`;
  }

  /** @param {Element} node */
  function pick(node) {
    const text = wordsOf(node);
    const twins = [...document.getElementsByTagName(node.localName)].filter(
      (other) => !other.children.length && wordsOf(other) === text,
    );
    const fiber = Object.entries(node).find(([key]) => key.startsWith("__reactFiber"))?.[1];
    const clip = (/** @type {string} */ words) => words.slice(0, MAX_TEXT).toWellFormed();
    const target = {
      tag: node.localName,
      text: clip(text),
      selector: clip(selectorOf(node)),
      html: clip(node.outerHTML),
      page: clip(decodeURI(location.pathname)),
      source: String(fiber?._debugStack?.stack).match(OWN_FILE)?.[1] ?? "",
      index: Math.max(twins.indexOf(node), 0),
      count: twins.length,
    };
    const plain = node instanceof HTMLElement && twins.includes(node) && text === target.text;
    mode = "picked";
    current = node;
    outline();
    tell("picked", { target, typeable: plain && text !== "" });
  }

  /** In a copy, so that the page's own code finds its element as it left it. */
  function startTyping() {
    if (typing || !current) return;
    const copy = /** @type {HTMLElement} */ (current.cloneNode());
    copy.textContent = wordsOf(current);
    copy.contentEditable = "plaintext-only";
    copy.addEventListener("input", () => {
      outline();
      tell("typed", { text: wordsOf(copy) });
    });
    typing = { copy, original: current };
    current.replaceWith(copy);
    current = copy;
    copy.focus();
    getSelection()?.selectAllChildren(copy);
  }

  /** @param {number} by */
  function step(by) {
    const stops = [...document.querySelectorAll(STOPS)].filter((n) => n.getClientRects().length);
    current = stops.at(((current ? stops.indexOf(current) : -1) + by) % stops.length) ?? null;
    current?.scrollIntoView({ block: "nearest", behavior: "instant" });
    outline();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (mode === "off" || event.isComposing) return;
    event.stopImmediatePropagation();
    const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (event.key === "Escape") tell("cancelled");
    else if (event.key === "Enter" && typing) tell("entered", { text: wordsOf(typing.copy) });
    else if (event.key === "Enter" && current) pick(current);
    else if (by && !typing) step(by);
    else return;
    event.preventDefault();
  }

  /** @param {Event} event The page's own links and buttons do nothing meanwhile. */
  function onPress(event) {
    if (mode === "off") return;
    event.stopImmediatePropagation();
    if (!typing || event.type === "click") event.preventDefault();
    if (!typing && event.type === "click" && event.target instanceof Element) pick(event.target);
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.claudex !== "mode") return;
    mode = data.mode;
    if (mode === "type") return startTyping();
    typing?.copy.replaceWith(typing.original);
    current = mode === "picked" ? (typing?.original ?? current) : null;
    typing = null;
    outline();
  });
  addEventListener("pointerover", ({ target }) => {
    if (mode !== "pick" || !(target instanceof Element)) return;
    current = target;
    outline();
  });
  for (const type of ["click", "mousedown"]) addEventListener(type, onPress, true);
  addEventListener("keydown", onKey, true);
  for (const type of ["scroll", "resize"]) addEventListener(type, outline, true);
  tell("ready");
})();
