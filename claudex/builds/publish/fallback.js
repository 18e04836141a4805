// A host gives this page for an address that is no file. It finds the top of the site, and shows the
// home page here, so that the site's router can take over.

/** @type {{mark: string, buildId: string, page: string}} */
const site = JSON.parse(document.querySelector("#site")?.textContent ?? "");

async function findTop() {
  let folder = "";
  for (const part of location.pathname.split("/").slice(0, -1)) {
    folder += `${part}/`;
    const answer = fetch(location.origin + folder + site.mark).then((response) => response.json());
    if ((await answer.catch(() => null))?.buildId === site.buildId) return folder;
  }
  return "/";
}

const top = location.origin + (await findTop());
const page = new DOMParser().parseFromString(site.page, "text/html");
for (const name of ["href", "src", "poster"]) {
  for (const node of page.querySelectorAll(`[${name}]:not([${name}^="#"])`)) {
    const address = node.getAttribute(name) ?? "";
    if (URL.canParse(address, top)) node.setAttribute(name, new URL(address, top).href);
  }
}
document.open();
document.write(`<!doctype html>${page.documentElement.outerHTML}`);
document.close();
