// Completes `/` commands and `@` files in a project. Only what is picked here is ever expanded.

import { useMemo, useState } from "preact/hooks";
import { isComposing } from "../controls/keys.js";
import { get } from "../state/api.js";
import { useCell } from "../state/cell.js";
import { choice } from "../state/choice.js";
import { draftOf, editDraft } from "../state/drafts.js";
import { useLoad } from "../state/tasks.js";
import { mentions } from "../state/turns.js";

const LISTED = 50;
const LONGEST_WORD = 300;

export function useSuggestions(chatId, box) {
  const { provider, project, compare, share, ...chosen } = useCell(choice);
  const access = compare ? "read" : chosen.access;
  const [word, setWord] = useState(null);
  const [index, setIndex] = useState(0);
  const commands = useMemo(() => ({}), [provider, project, access, share]);

  async function search() {
    if (!word) return null;
    if (word.sign === "@") {
      const { files } = await get("/project/files", { path: project, q: word.query });
      return { sign: "@", all: files.map((name) => ({ name })) };
    }
    // Asking the engine starts a process, so only once trust or the folder's files have changed.
    const { trusted, fingerprint } = await get("/project", { path: project });
    const state = `${trusted} ${fingerprint}`;
    commands[state] ??= (await get(`/engines/${provider}`, { project, access, share })).commands;
    return { sign: "/", all: commands[state] };
  }
  const asked = [word?.sign, word?.sign === "@" && word.query, provider, project, access];
  const found = useLoad(search, asked);
  const all = word && found.value?.sign === word.sign ? found.value.all : [];
  const options = (word?.sign === "/" ? matching(all, word.query) : all).slice(0, LISTED);
  const active = Math.min(index, options.length - 1);

  function look() {
    const at = project ? wordAtCaret(box.current) : null;
    const isPast = (path) => at.query !== path && mentions(at.sign + at.query, path);
    setWord(at && !draftOf(chatId).files.some(isPast) ? at : null);
    setIndex(0);
  }
  function pick({ name }) {
    box.current.setRangeText(`${word.sign}${name} `, word.start, word.end, "end");
    const files = [...new Set([...draftOf(chatId).files, name])];
    const picked = word.sign === "/" ? { command: name } : { files };
    editDraft(chatId, { text: box.current.value, ...picked });
    setWord(null);
  }
  /** True if the key was the list's to use. */
  function press(event) {
    if (!word || isComposing(event)) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const picks = (event.key === "Enter" || event.key === "Tab") && !event.shiftKey;
    if (event.key === "Escape") setWord(null);
    else if (step && options.length) setIndex((active + step + options.length) % options.length);
    else if (picks && (found.loading || options.length)) {
      if (!found.loading) pick(options[active]); // Never from a stale list.
    } else {
      if (picks || /^(Arrow|Home|End)/.test(event.key)) setWord(null);
      return false;
    }
    event.preventDefault();
    return true;
  }

  const boxProps = {
    onBlur: () => setWord(null),
    onClick: () => setWord(null),
    "aria-autocomplete": project ? "list" : null,
    "aria-controls": options.length ? "completion" : null,
    "aria-activedescendant": options.length ? `completion-${active}` : null,
  };
  return { word, found, options, active, look, pick, press, boxProps };
}

/** The `/command` that opens the text or the `@path` that ends at the caret, if there is one. */
function wordAtCaret({ value, selectionStart: end }) {
  const before = value.slice(Math.max(end - LONGEST_WORD, 0), end);
  const command = end < LONGEST_WORD && before.match(/^(\/)([^\s/]*)$/);
  const [, sign, query] = command || before.match(/(?:^|[^\w@.+-])(@)([^\s@]*)$/) || [];
  return sign ? { sign, query, start: end - query.length - 1, end } : null;
}

function matching(commands, query) {
  const place = ({ name }) => name.toLowerCase().indexOf(query.toLowerCase());
  return commands.filter((command) => place(command) >= 0).sort((a, b) => place(a) - place(b));
}
