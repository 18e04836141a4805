// Importing this fetches the words of everything in this folder, before any of it is drawn.

import { addPhrases } from "../text/i18n.js";

await addPhrases("engines");
