// Put first in every page of a preview. It keeps the page up to date, tells Claudex what is wrong
// with it, and shows that over it. The other end of its socket is viewers.py.
(() => {
  const MAX_ERRORS = 20;
  const RENDER_MS = 100; // React draws a moment after its code has arrived.
  const BLANK_MS = 1000; // A page may be empty for this long while it starts.
  const LOAD_MS = 5000; // A file that takes longer than this holds back no update.
  const OWN_FRAME = /:\d+(\/src\/[^\s?:]+)\S*:\d+:\d+/; // In a stack, as against a package's.
  const WORDS = {
    en: ["Something on this page is not working", "Claudex has been told.", "Hide"],
    zh: ["此页面有内容无法正常运行", "已告知 Claudex。", "隐藏"],
    ja: ["このページの一部が動作していません", "Claudex に通知済みです。", "隠す"],
  };

  const { kind } = document.currentScript.dataset;
  let { version } = document.currentScript.dataset;
  const causes = new Set(); // Exceptions, and code that does not compile.
  const unloaded = new Set(); // Files that did not load, which a compile error explains better.
  let uncompiled = false;
  let blank = false;
  let notice = { fault: [], question: 0 };
  let pictures = "";
  let answered = 0;
  let busy = 0;
  let socket;

  // What is wrong

  function errors() {
    const found = [...causes, ...(uncompiled ? [] : unloaded)];
    return (found.length || !blank ? found : ["The page is blank."]).slice(0, MAX_ERRORS);
  }

  function note(set, text) {
    const size = set.size;
    text = text.replaceAll(`${location.origin}/`, "");
    if (size < MAX_ERRORS && set.add(text.slice(0, 4000)).size > size) report();
  }

  function noteThrown(thrown, file) {
    const source = String(thrown?.stack).match(OWN_FRAME)?.[1] ?? file;
    const path = source && new URL(source, location.href).pathname.slice(1);
    note(causes, path ? `${path}: ${thrown}` : String(thrown));
  }

  function onError({ target, error, message, filename }) {
    if (target === window) {
      // With no error it is a browser's warning, or comes from a script of another origin.
      if (error != null) noteThrown(error, filename);
      else if (filename && !message.startsWith("ResizeObserver")) noteThrown(message, filename);
      return;
    }
    const url = target.currentSrc || target.src || target.href;
    if (typeof url === "string" && (url.startsWith(location.origin) || target.matches("script"))) {
      note(unloaded, `Could not load ${url}`);
    }
  }

  function looksBlank() {
    const drawn = (node) =>
      node.getClientRects().length &&
      (node.matches("img, svg, canvas, video, iframe, input, button") ||
        node.shadowRoot ||
        getComputedStyle(node).backgroundImage !== "none");
    const { body } = document;
    // A frame that is out of sight has no layout to judge by.
    if (!innerWidth || !document.documentElement.getClientRects().length) return false;
    return !body || !(body.innerText.trim() || [...body.querySelectorAll("*")].some(drawn));
  }

  // Telling Claudex

  function report() {
    if (!busy) answered = notice.question;
    const found = errors();
    display(notice.fault.length ? notice.fault : found);
    // While it loads, having no errors yet is not the same as being well.
    if (socket.readyState === WebSocket.OPEN && (found.length || !busy)) {
      const home = ["/", "/index.html"].includes(location.pathname);
      socket.send(JSON.stringify({ errors: found, answered, home }));
    }
  }

  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const next = (target, ...types) =>
    new Promise((resolve) => {
      for (const type of types) target.addEventListener(type, resolve, { once: true });
    });

  /** Holds back the page's verdict until `work` is done and drawn. */
  async function during(work) {
    busy++;
    await work;
    await sleep(RENDER_MS);
    if (!errors().length && looksBlank()) await sleep(BLANK_MS);
    blank = looksBlank();
    busy--;
    report();
  }

  /** A page that is left before it has loaded loses the place that it was scrolled to. */
  async function reload() {
    busy++;
    await Promise.race([loaded, sleep(LOAD_MS - performance.now())]);
    setTimeout(() => location.reload());
  }

  function connect() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/__claudex/socket`);
    socket.onclose = () => setTimeout(connect, 1000);
    socket.onmessage = ({ data }) => {
      notice = JSON.parse(data);
      if (notice.version === version) report();
      else if (version && notice.restyles === version && !errors().length) during(restyle());
      else reload();
      version = notice.version;
      if (notice.pictures !== pictures) loaded.then(showPictures);
      pictures = notice.pictures;
    };
  }

  // Keeping up to date

  function restyle() {
    const links = [...document.querySelectorAll("link[rel=stylesheet]:not([data-stale])")];
    const ours = links.filter((link) => link.href.startsWith(location.origin));
    if (!ours.length) reload();
    return Promise.all(
      ours.map(async (stale) => {
        const fresh = stale.cloneNode();
        const url = new URL(stale.href);
        url.searchParams.set("v", notice.version);
        fresh.href = url;
        stale.dataset.stale = "";
        stale.after(fresh);
        await next(fresh, "load", "error");
        stale.remove();
      }),
    );
  }

  /** Their script changes what it must in place, so the page keeps its state. */
  function showPictures() {
    const script = document.createElement("script");
    script.src = `/pictures/show.js?v=${pictures}`;
    script.onload = () => script.remove();
    document.documentElement.append(script);
  }

  async function followVite(loaded) {
    const hot = (await import("/@vite/client")).createHotContext("/__claudex/reporter.js");
    const updating = [];
    hot.on("vite:error", ({ err }) => {
      uncompiled = true;
      note(causes, `${(err.id ?? err.loc?.file ?? "Vite").split("?")[0]}: ${err.message}`);
    });
    hot.on("vite:ws:connect", () => during(loaded.then(catchUp).catch(() => {})));
    hot.on("vite:beforeFullReload", () => during(sleep(BLANK_MS)));
    hot.on("vite:beforeUpdate", () => {
      // Only a fresh start shows whether a broken page has been mended.
      if (errors().length) reload();
      during(new Promise((resolve) => updating.push(resolve)));
    });
    hot.on("vite:afterUpdate", ({ updates }) => {
      Promise.all(updates.map(rethrow)).then(updating.shift());
    });
    // Vite says why a module failed only to the pages that were listening at the time.
    await loaded;
    if (unloaded.size && !uncompiled) {
      const entries = performance.getEntriesByType("resource");
      const failed = entries.filter((entry) => entry.responseStatus === 500);
      await Promise.allSettled(failed.map((entry) => fetch(entry.name)));
    }
  }

  /** An edit made before Vite's socket opened is never announced, but it renames the entry. */
  async function catchUp() {
    const answer = await fetch(location.href, { headers: { accept: "text/html" } });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    const entries = [...fresh.querySelectorAll("script[type=module][src^='/'][src*='?t=']")];
    if (entries.some(({ src }) => !performance.getEntriesByName(src).length)) reload();
  }

  /** Vite only logs an update that throws. Importing it again runs nothing, but throws the same. */
  async function rethrow({ type, acceptedPath: path, timestamp }) {
    if (type !== "js-update" || !/\.[jt]sx?$/.test(path)) return;
    await import(`${path}?t=${timestamp}`).catch((error) => {
      if (/import/i.test(error?.message) && error instanceof TypeError) {
        note(unloaded, `Could not load ${path}`);
      } else noteThrown(error, path);
    });
  }

  // Showing it

  let panel;
  let shown = "";

  function display(found) {
    const text = found.join("\n\n").replaceAll(`${location.origin}/`, "");
    if (text === shown) return;
    shown = text;
    panel?.remove();
    if (!text) return;
    const [title, advice, hide] = WORDS[navigator.language.slice(0, 2)] ?? WORDS.en;
    const button = make(
      "button",
      `float:right;margin-left:12px;padding:2px 12px;border:1px solid #ddd6d2;border-radius:14px;
       background:none;color:inherit;font:inherit;cursor:pointer`,
      hide,
    );
    button.onclick = () => panel.remove();
    const card = make(
      "div",
      `all:initial;position:fixed;z-index:2147483647;inset:auto 16px 16px;margin:auto;
       max-width:560px;padding:18px 20px;border:1px solid #e7c8c2;border-radius:14px;
       background:#fff;color:#26211f;box-shadow:0 12px 40px #0003;font:14px/1.5 system-ui`,
      button,
      make("strong", "display:block;font-size:16px;color:#9f2d1c", title),
      make("div", "color:#665e5a", advice),
      make(
        "pre",
        `margin:12px 0 0;padding:10px 12px;max-height:30vh;overflow:auto;border-radius:8px;
         background:#f7f4f2;font:12px/1.5 ui-monospace,monospace;white-space:pre-wrap`,
        text.replace(/\x1b\[[0-9;]*m/g, ""),
      ),
    );
    card.setAttribute("role", "alert");
    // Outside the body and in a shadow, so that the page's styles and code pass it by.
    panel = document.createElement("claudex-notice");
    panel.attachShadow({ mode: "open" }).append(card);
    document.documentElement.append(panel);
  }

  function make(tag, style, ...children) {
    const node = document.createElement(tag);
    node.style.cssText = style;
    node.append(...children);
    return node;
  }

  connect();
  addEventListener("error", onError, true);
  addEventListener("unhandledrejection", ({ reason }) => noteThrown(reason));
  const loaded = next(window, "load").then(() => {
    const fault = document.querySelector("meta[name=claudex-fault]");
    if (fault) note(causes, `${location.pathname}: ${fault.content}`);
    new MutationObserver(() => {
      if (!busy && blank !== looksBlank()) during();
    }).observe(document.body ?? document, { childList: true, subtree: true });
  });
  // If Vite's client does not load, the server has gone, and its return reloads the page.
  during(Promise.allSettled([loaded, kind === "react" && followVite(loaded)]));
})();
