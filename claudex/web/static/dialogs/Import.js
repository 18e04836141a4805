// Copies one of the CLIs' own sessions, or an exported file, into a chat.

import { useRef, useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Loaded } from "../controls/Loaded.js";
import { html } from "../html.js";
import { get } from "../state/api.js";
import { NAMES } from "../state/engines.js";
import { describeImport, importFile, importSession } from "../state/imports.js";
import { closeDialog, tell, uncover } from "../state/overlays.js";
import { openChat } from "../state/route.js";
import { useLoad, useTask } from "../state/tasks.js";
import { baseName, bytes, moment } from "../text/format.js";
import { t } from "../text/i18n.js";
import { Dialog } from "./Dialog.js";

const PAGE = 100;
const TYPING_MS = 200;

export function Import() {
  const [filter, setFilter] = useState("");
  const page = async (q, before) => ({ q, ...(await get("/sessions", { limit: PAGE, q, before })) });
  const found = useLoad(() => page(filter), [filter], filter ? TYPING_MS : 0);
  const [longer, setLonger] = useState(null); // A first page, and the list that has grown from it.
  const paging = useTask();
  const [progress, setProgress] = useState(null);
  const { run, pending } = useTask();
  const picker = useRef();

  const start = (importer, source) =>
    run(async () => {
      setProgress(null);
      const result = await importer(source, setProgress);
      const watched = picker.current?.isConnected; // The user may have closed this and moved on.
      const open = () => openChat(result.chatId);
      if (watched) {
        closeDialog();
        uncover();
        open();
      }
      const stays = !watched || result.warnings.length > 0;
      tell(describeImport(result), stays ? { action: { label: t("Open"), run: open } } : {});
    });
  function pickFile({ target }) {
    if (target.files[0]) start(importFile, target.files[0]);
    target.value = "";
  }
  const row = (session) => {
    const { provider, sessionId, title, project, updatedAt, chatId } = session;
    const facts = [project && baseName(project), moment(updatedAt), bytes(session.bytes)];
    const copy = () => start(importSession, session);
    return html`
      <li key=${sessionId} data-engine=${provider}>
        <span class="session-words grow">
          <strong class="clip">${title || t("Untitled")}</strong>
          <span class="row quiet">
            <span class="engine-name">${NAMES[provider]}</span>${facts.filter(Boolean).join(" · ")}
          </span>
        </span>
        <${Button} look="outline" disabled=${pending} onClick=${copy}>
          ${chatId ? t("Bring in new turns") : t("Import")}
        <//>
      </li>
    `;
  };
  function list(first) {
    const { q, sessions, next } = longer?.first === first ? longer : first;
    const more = () =>
      paging.run(async () => {
        const older = await page(q, next);
        setLonger({ ...older, first, sessions: [...sessions, ...older.sessions] });
      });
    return html`
      ${sessions.length === 0 && html`<p class="quiet">${t("No terminal session was found.")}</p>`}
      <ul class="sessions">${sessions.map(row)}</ul>
      ${next && html`<${Button} onClick=${more}>${t("Show more")}<//>`}
    `;
  }
  const share = progress?.total ? { max: progress.total, value: progress.done } : {};
  const footer = html`
    ${pending && html`<progress class="grow" aria-label=${t("Importing")} ...${share} />`}
    <input ref=${picker} type="file" accept=".json" hidden onChange=${pickFile} />
    <${Button} look="outline" disabled=${pending} onClick=${() => picker.current.click()}>
      ${t("From an exported JSON file…")}
    <//>
  `;
  return html`
    <${Dialog} wide title=${t("Import")} footer=${footer}>
      <p class="quiet">${t("A session is copied into a chat. Its own files are not changed.")}</p>
      <input
        autofocus
        maxlength="200"
        aria-label=${t("Filter by title or folder")}
        placeholder=${t("Filter by title or folder")}
        value=${filter}
        onInput=${(event) => setFilter(event.target.value)}
      />
      <${Loaded} from=${found}>${list}<//>
    <//>
  `;
}
