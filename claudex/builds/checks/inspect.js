// Run in a page by browser.py. Once the page has loaded and drawn, it says how it looks.
(async () => {
  const RENDER_MS = 250;
  const BLANK_MS = 2000; // A page may be empty for this long while it starts.
  const SLACK = 8; // Pixels too few to scroll by.
  const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const pictured = (/** @type {Element} */ node) =>
    node.matches("img, svg, canvas, video, iframe, input, button") ||
    node.shadowRoot ||
    getComputedStyle(node).backgroundImage !== "none";
  const isBlank = () =>
    !document.body?.innerText.trim() && ![...document.querySelectorAll("body *")].some(pictured);

  if (document.readyState !== "complete") {
    await new Promise((resolve) => addEventListener("load", resolve));
  }
  await sleep(RENDER_MS);
  for (let waited = 0; waited < BLANK_MS && isBlank(); waited += RENDER_MS) await sleep(RENDER_MS);
  scrollTo({ left: innerWidth, behavior: "instant" });
  const overflows = scrollX > SLACK && getComputedStyle(document.body).overflowX === "visible";
  scrollTo({ left: 0, behavior: "instant" });
  return {
    blank: isBlank(),
    overflows,
    notFound: Boolean(document.querySelector("[data-not-found]")),
    links: [...document.links]
      .filter((link) => link.origin === location.origin && !/\.\w+$/.test(link.pathname))
      .map((link) => link.pathname)
      .slice(0, 50),
  };
})();
