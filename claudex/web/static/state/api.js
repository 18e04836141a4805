// Requests over HTTP, each with the token in a header. A failure is thrown as words to show.

import { t } from "../text/i18n.js";
import { parse } from "./incoming.js";
import { token } from "./token.js";

/** `words` is an error as the server gives it: `{kind, message, template, params}`. */
export class Refusal extends Error {
  constructor(words) {
    super(words.message);
    this.words = words;
  }
}

export function unreachable() {
  const message = t("Claudex cannot be reached. Check that it is running, then try again.");
  return new Refusal({ kind: "offline", message });
}

export async function request(method, path, { query = {}, body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const url = given.length ? `/api${path}?${new URLSearchParams(given)}` : `/api${path}`;
  const response = await fetch(url, {
    method,
    signal,
    headers: { authorization: `Bearer ${token.value}` },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => Promise.reject(unreachable()));
  if (response.ok) return response;
  const { error } = (await response.text().then(parse).catch(() => null)) ?? {};
  if (error?.message) throw new Refusal(error);
  if (response.status >= 500) throw unreachable();
  const message = t("The proxy in front of Claudex answered {status}.", response);
  throw new Refusal({ kind: "proxy", message });
}

export const json = async (...args) => parse(await (await request(...args)).text());

export const get = (path, query) => json("GET", path, { query });
export const post = (path, body = {}, query = {}) => json("POST", path, { body, query });
export const patch = (path, body) => json("PATCH", path, { body });
export const remove = (path) => json("DELETE", path);

/** Starts a turn on a route that answers with SSE, whose events the socket brings anyway. */
export async function begin(path, body) {
  const response = await request("POST", path, { body });
  await response.body.cancel();
}

/** The events of a route that answers with SSE. */
export async function* eventsOf(path, body) {
  const response = await request("POST", path, { body });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => Promise.reject(unreachable()));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield parse(line.slice(5));
  }
}

/** Saves what a route answers as a file. A plain link could not carry the token. */
export async function download(path, query, name) {
  const response = await request("GET", path, { query });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
