// Components that most visits never show, fetched when they are first needed.

import { h } from "preact";
import { Refusal } from "./state/api.js";
import { Cell, useCell } from "./state/cell.js";
import { addLaterPhrases, t } from "./text/i18n.js";

/** The component that a path such as `thread/Action` is named for. */
export async function fetchComponent(path) {
  try {
    const [module] = await Promise.all([import(`./${path}.js`), addLaterPhrases()]);
    return module[path.split("/").at(-1)];
  } catch {
    const message = t("This part of the page could not be loaded. Start Claudex, then reload.");
    throw new Refusal({ kind: "offline", message });
  }
}

/** Fetches a file of styles/ that page.css leaves out. */
export const addStyles = (name) =>
  new Promise((resolve) => {
    const link = { rel: "stylesheet", href: `/static/styles/${name}.css` };
    const events = { onload: resolve, onerror: resolve };
    document.head.append(Object.assign(document.createElement("link"), link, events));
  });

/** Stands in for that component, and draws nothing until it has arrived. */
export function onDemand(path) {
  const fetched = new Cell(null);
  let asked;
  const ask = () =>
    fetchComponent(path).catch((error) => () => h("p", { class: "quiet" }, error.message));
  return (props) => {
    asked ??= ask().then((View) => fetched.set(View));
    const View = useCell(fetched);
    return View && h(View, props);
  };
}
