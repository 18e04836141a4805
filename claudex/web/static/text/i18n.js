// The page's language. English text is its own key; other languages are fetched when chosen.

import { Cell } from "../state/cell.js";
import { settings } from "../state/settings.js";

export const LANGUAGES = { en: "English", "zh-Hans": "简体中文", ja: "日本語" };

export const language = new Cell("en");

const paths = new Set(["*.json"]); // Under locales/. The star stands for the language.
const fetched = new Map();
let phrases = new Map();
let loaded = "";

/** Translates. The text must be a literal, for that is how the tests find it. */
export const t = (text, params) => translate(text, params);

/** Translates a count. Chinese and Japanese have no plural, so only `many` is a key. */
export function plural(count, one, many) {
  const text = count === 1 && !phrases.has(many) ? one : many;
  return translate(text, { count: count.toLocaleString(language.value) });
}

/** Translates the server's words by their template. */
export function say({ message, template, params }) {
  return template ? translate(template, params) : message;
}

/** What to tell the user of something that was thrown. */
export function explain(error) {
  if (error.words) return say(error.words);
  return t("Something went wrong on this page: {cause}", { cause: error.message });
}

/** Adds the phrases of parts of the page that are fetched on demand. */
export function addPhrases(...parts) {
  for (const part of parts) paths.add(`${part}/*.json`).add(`${part}/*.server.json`);
  return load();
}

export function addLaterPhrases() {
  paths.add("*.later.json");
  return load();
}

export function addServerPhrases() {
  paths.add("*.server.json");
  return load();
}

export const hasPhrase = (text) => phrases.has(text);

export { load as loadPhrases };

/** Resolves once the first language is ready. */
export function followLanguage() {
  settings.subscribe(load);
  addEventListener("languagechange", load);
  return load();
}

function translate(text, params = {}) {
  return (phrases.get(text) ?? text).replace(/{(\w+)}/g, (blank, name) => params[name] ?? blank);
}

function wanted() {
  if (settings.value.language in LANGUAGES) return settings.value.language;
  const base = (tag) => tag.split("-")[0];
  const ours = (tag) => Object.keys(LANGUAGES).find((code) => base(code) === base(tag));
  return navigator.languages.map(ours).find(Boolean) ?? "en";
}

function filesOf(code) {
  return code === "en" ? [] : [...paths].map((path) => path.replace("*", code));
}

function read(file) {
  if (!fetched.has(file)) {
    const table = fetch(`/static/locales/${file}`).then((response) => response.json());
    fetched.set(file, table);
    table.catch(() => fetched.delete(file));
  }
  return fetched.get(file);
}

async function load() {
  const code = wanted();
  const files = filesOf(code);
  if (files.join() === loaded) return;
  const tables = await Promise.all(files.map(read)).catch(() => null);
  if (!tables) return; // Offline, the page stays as it reads now.
  if (files.join() !== filesOf(wanted()).join()) return load(); // Overtaken meanwhile.
  loaded = files.join();
  phrases = new Map(tables.flatMap(Object.entries));
  document.documentElement.lang = code;
  language.set(code);
}
