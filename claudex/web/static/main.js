// Starts the page: the address is read, the language loaded, the socket opened and the app drawn.

import { render } from "preact";
import { html } from "./html.js";
import { App } from "./shell/App.js";
import { prepareAhead } from "./state/ahead.js";
import { watchForNews } from "./state/attention.js";
import { followChats } from "./state/chats.js";
import { followChoice } from "./state/choice.js";
import { followDrafts } from "./state/drafts.js";
import { followEngines } from "./state/engines.js";
import { followInbox } from "./state/inbox.js";
import { readLaunchUrl } from "./state/launch.js";
import { followTheme } from "./state/settings.js";
import { keepConnected } from "./state/socket.js";
import { followThread } from "./state/thread.js";
import { followLanguage } from "./text/i18n.js";

followTheme();
watchForNews();
followChats();
followThread();
followInbox();
followDrafts();
followChoice();
prepareAhead();
readLaunchUrl();
followEngines(); // After the address, which may hold the token.
keepConnected();
await followLanguage();
render(html`<${App} />`, document.getElementById("root"));
