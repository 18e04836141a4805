// The styles and phrases of this folder. Whatever imports this is drawn only once they are here.

import { addPhrases } from "../text/i18n.js";

const styles = new Promise((resolve) => {
  const link = { rel: "stylesheet", href: "/static/styles/review.css" };
  const events = { onload: resolve, onerror: resolve };
  document.head.append(Object.assign(document.createElement("link"), link, events));
});

await Promise.all([styles, addPhrases("review")]);
