// Served after reporter.js. In a frame, it tells Claudex's page where the preview is, and opens
// other sites in a tab, since they cannot be shown in the frame.
(() => {
  if (parent === window) return;
  const CHECK_MS = 250; // A router changes the address with no event.
  let told = "";

  function tell() {
    const address = location.pathname + location.search;
    if (address !== told) parent.postMessage({ claudex: "at", address }, "*");
    told = address;
  }

  addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (!link || event.defaultPrevented || !link.href || link.origin === location.origin) return;
    if (!["http:", "https:", "mailto:", "tel:"].includes(link.protocol)) return;
    event.preventDefault();
    open(link.href, "_blank", "noopener");
  });
  tell();
  setInterval(tell, CHECK_MS);
})();
