// Importing this fetches the styles and phrases of pairing, before any of it is drawn.

import { addStyles } from "../demand.js";
import { addPhrases } from "../text/i18n.js";

await Promise.all([addStyles("remote"), addPhrases("remote")]);
