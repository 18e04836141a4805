// Adds an entry to engines.toml, then shows how to sign it in.

import "./phrases.js";
import { useState } from "preact/hooks";
import { Button } from "../controls/Button.js";
import { Command } from "../controls/Command.js";
import { Fold } from "../controls/Fold.js";
import { Loaded } from "../controls/Loaded.js";
import { Select } from "../controls/Select.js";
import { Dialog } from "../dialogs/Dialog.js";
import { html } from "../html.js";
import { get, post, Refusal } from "../state/api.js";
import { find, loadCatalog, NAMES, providers } from "../state/catalog.js";
import { attempt, openDialog } from "../state/overlays.js";
import { useLoad } from "../state/tasks.js";
import { t } from "../text/i18n.js";

/**
 * @typedef {{kind: string, name: string, needsCommand: boolean, suggested: boolean,
 *   accountVariable: string | null}} Kind
 * @typedef {Partial<Record<"kind" | "key" | "name" | "command" | "model" | "env", string>>} Typed
 */

export function AddEngine() {
  const loading = useLoad(() => get("/engine-kinds"), []);
  const [added, setAdded] = useState("");
  if (added) return html`<${SignIn} provider=${added} />`;
  const footer = html`
    <button class="button primary" form="add-engine" disabled=${!loading.value}>${t("Add")}</button>
  `;
  return html`
    <${Dialog} title=${t("Add an engine")} footer=${footer}>
      <${Loaded} from=${loading}>
        ${(/** @type {{kinds: Kind[]}} */ { kinds }) =>
          html`<${Form} kinds=${kinds} onAdded=${setAdded} />`}
      <//>
    <//>
  `;
}

/** @param {{kinds: Kind[], onAdded: (provider: string) => void}} props */
function Form({ kinds, onAdded }) {
  const [typed, setTyped] = useState(/** @type {Typed} */ ({}));
  const usual = kinds.find(({ suggested }) => suggested) ?? kinds[0];
  const kind = kinds.find((each) => each.kind === typed.kind) ?? usual;
  const key = typed.key ?? freeKey(kind.accountVariable ? "work" : kind.kind);
  const env = kind.accountVariable ? `${kind.accountVariable}=~/.${kind.kind}-${key}` : "";
  const values = { name: "", command: "", model: "", env, ...typed, key };

  async function add() {
    await post("/engines", {
      key,
      kind: kind.kind,
      name: values.name.trim() || null,
      model: values.model.trim() || null,
      command: values.command.trim() ? wordsOf(values.command) : null,
      env: values.env.trim() ? variablesOf(values.env) : null,
    });
    await loadCatalog();
    onAdded(key);
  }
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    attempt(add);
  }
  /** @type {(name: keyof typeof values, label: string, hint?: string) => unknown} */
  const field = (name, label, hint) => html`
    <label class="editor">
      <span>${label}</span>
      <${name === "env" ? "textarea" : "input"}
        value=${values[name]}
        autocomplete="off"
        autocapitalize="none"
        spellcheck=${false}
        onInput=${(/** @type {{target: HTMLInputElement}} */ { target }) =>
          setTyped({ ...typed, [name]: target.value })}
      />
      ${hint && html`<small class="quiet">${hint}</small>`}
    </label>
  `;
  /** @param {Kind} each */
  const option = ({ kind: id, name, suggested }) => [
    id,
    suggested ? t("{name} (found)", { name }) : name,
  ];
  const command = field("command", t("Command"), t("Put a word with spaces in quotes."));
  return html`
    <form id="add-engine" class="stack" onSubmit=${submit}>
      <div class="setting">
        <span class="grow">${t("Kind")}</span>
        <${Select}
          label=${t("Kind")}
          value=${kind.kind}
          options=${kinds.map(option)}
          onChange=${(/** @type {string} */ id) => setTyped({ ...typed, kind: id })}
        />
      </div>
      ${field("key", t("Short name"), t("Lower-case letters, digits, - and _, for use in commands."))}
      ${kind.needsCommand && command}
      ${field("env", t("Variables"), t("One NAME=value a line. The values are never shown again."))}
      <${Fold} summary=${t("Name, model and command")}>
        <div class="stack">
          ${field("name", t("Display name"))} ${field("model", t("Model"))}
          ${!kind.needsCommand && command}
        </div>
      <//>
    </form>
  `;
}

/** @param {{provider: string}} props */
function SignIn({ provider }) {
  const back = () => openDialog("Engines");
  const footer = html`<${Button} look="primary" autofocus onClick=${back}>${t("Done")}<//>`;
  return html`
    <${Dialog} title=${t("{name} was added", { name: NAMES[provider] })} footer=${footer}>
      <p>${t("Unless you gave it a key, sign it in through its own CLI, in a terminal:")}</p>
      <${Command} text=${find(provider)?.login} />
      <p class="quiet">${t("Nothing fails over to it until you put it in the failover order.")}</p>
    <//>
  `;
}

/** @param {string} wanted */
function freeKey(wanted) {
  let key = wanted;
  for (let number = 2; providers().includes(key); number++) key = `${wanted}${number}`;
  return key;
}

/** @param {string} line */
const wordsOf = (line) =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map(unquoted);

/** @param {string} word */
const unquoted = (word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2");

/** @param {string} text Lines as a shell takes them will do too. */
function variablesOf(text) {
  const pairs = text.split("\n").flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, , value] = /^\s*(?:export )?(\w+)\s*=\s*(["']?)(.*?)\2\s*$/.exec(line) ?? [];
    if (name) return [[name, value]];
    const message = t("Line {number} of the variables is not NAME=value.", { number: index + 1 });
    throw new Refusal({ kind: "bad_request", message });
  });
  return Object.fromEntries(pairs);
}
