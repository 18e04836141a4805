// Puts each picture, with its credit, in the image slot that has its description.
// Claudex writes this file and the pictures beside it, and undoes any change to them.
(() => {
  const pictures = [
  ];

  const folder = document.currentScript.src;
  const described = new Map(pictures.map((picture) => [picture.description, picture]));

  function make(tag, style, fields) {
    const node = Object.assign(document.createElement(tag), fields);
    node.style.cssText = style;
    node.dataset.fromPictures = "";
    return node;
  }

  function credit({ title, creator, sourceUrl, licence, licenceUrl }) {
    const link = (textContent, href) =>
      make("a", "color:inherit", { textContent, href, target: "_blank", rel: "noreferrer" });
    const line = make(
      "small",
      `position:absolute;right:0;bottom:0;max-width:100%;padding:2px 12px 3px 8px;
       border-top-left-radius:8px;background:#000b;color:#fff;font:11px/1.4 system-ui`,
    );
    const work = [title, creator].filter(Boolean).join(" \u00b7 ") || new URL(sourceUrl).host;
    line.append(link(work, sourceUrl), " \u00b7 ", link(licence, licenceUrl));
    return line;
  }

  function fill(slot) {
    const label = slot.getAttribute("aria-label") ?? "";
    const picture = described.get(label.replace(/[ \t\r\n\f]+/g, " ").replace(/^ | $/g, ""));
    if (slot.dataset.picture === picture?.file) return;
    for (const node of slot.querySelectorAll(":scope > [data-from-pictures]")) node.remove();
    slot.setAttribute("role", picture ? "figure" : "img"); // An img cannot hold a link.
    delete slot.dataset.picture;
    if (!picture) return;
    slot.dataset.picture = picture.file;
    if (getComputedStyle(slot).position === "static") slot.style.position = "relative";
    const cover = "position:absolute;inset:0;width:100%;height:100%;object-fit:cover";
    const src = new URL(picture.file, folder);
    slot.append(make("img", cover, { loading: "lazy", alt: picture.description, src }));
    if (picture.credit) slot.append(credit(picture.credit));
  }

  // A page may add slots at any time, and a preview runs this again when the pictures change.
  const fillAll = () => document.querySelectorAll(".image-slot").forEach(fill);
  window.picturesObserver?.disconnect();
  window.picturesObserver = new MutationObserver(fillAll);
  picturesObserver.observe(document, {
    subtree: true,
    childList: true,
    attributeFilter: ["aria-label"],
  });
  fillAll();
})();
