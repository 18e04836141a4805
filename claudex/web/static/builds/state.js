// Builds as the server holds them: read again whenever the socket says that one has changed.

import { useEffect, useState } from "preact/hooks";
import { get, post, Refusal, remove } from "../state/api.js";
import { openDialog } from "../state/overlays.js";
import { onEvent } from "../state/socket.js";
import { keep, recall } from "../state/storage.js";
import { titled } from "../text/format.js";
import { t } from "../text/i18n.js";

const MAX_TITLE = 200;

export const pathOf = ({ buildId }, rest = "") => `/builds/${buildId}${rest}`;
export const nameOf = (build) => titled(build.name) || t("Untitled");

/** Every build, and which sandboxes and templates can be used. */
export const useBuilds = () => useCurrent("/builds", ({ type }) => type.startsWith("build."));

/** Any news of it counts: `doing` and `previewErrors` change without a new `revision`. */
export const useBuild = (buildId) =>
  useCurrent(pathOf({ buildId }), (event) => event.buildId === buildId);

/** What is typed for a build, or for a new one, with the id that makes sending it twice safe. */
export function useWish(buildId = "new") {
  const blank = () => ({ message: "", requestId: crypto.randomUUID() });
  const [wish, setWish] = useState(() => recall(`wish.${buildId}`) ?? blank());
  function type(message) {
    const next = { ...blank(), message };
    keep(`wish.${buildId}`, message ? next : null);
    setWish(next);
  }
  return [wish, type];
}

export function confirmDelete(build, afterwards) {
  const title = nameOf(build);
  return openDialog("Confirm", {
    title: t("Delete this build?"),
    text: t("“{title}”, its files and its history will be gone for good.", { title }),
    action: t("Delete"),
    onConfirm: () => remove(pathOf(build)).then(afterwards),
  });
}

/** A change whose answer is not used, so that it need not hold the whole build. */
export const alter = (build, rest, body = {}, send = post) =>
  send(pathOf(build, rest), { ...body, since: build.revision });

/** What was typed for a step: its first line is the title, as far as that can hold it. */
export function stepFrom(text) {
  const [first, ...rest] = text.trim().split("\n");
  const letters = [...first];
  if (!letters.length) throw new Refusal({ kind: "bad_request", message: t("A step needs some words.") });
  if (letters.length <= MAX_TITLE) return { title: first, detail: rest.join("\n").trim() };
  return { title: `${letters.slice(0, 80).join("")}…`, detail: text.trim() };
}

export const restore = (build, commit) => post(pathOf(build, `/checkpoints/${commit}/restore`));

/** An answer may hold only the entries of a build's lists that have changed, by their positions. */
function withChanges(held, { changes, ...rest }) {
  for (const [list, entries] of Object.entries(changes ?? {})) {
    rest[list] = Object.assign([...held[list]], entries);
  }
  return rest;
}

/** As `useLoad`, but with one request at a time, so that a burst of news still shows progress. */
function useCurrent(path, outdates) {
  const [state, setState] = useState({ value: null, error: null, reload: null });
  useEffect(() => {
    let held, reading, stale, left, whole;
    async function reload() {
      stale = true;
      if (reading) return;
      reading = true;
      while (stale && !left) {
        stale = false;
        try {
          const since = whole ? undefined : held?.revision;
          whole = false;
          held = withChanges(held, await get(path, { since }));
          setState({ value: held, error: null, reload });
        } catch (error) {
          // Offline, what is shown stays, and above all the preview is not taken down.
          const passing = held && ["offline", "unavailable"].includes(error.words?.kind);
          if (!passing) setState({ value: null, error, reload });
        }
      }
      reading = false;
    }
    reload();
    const unsubscribe = onEvent((event) => {
      whole ||= event.type === "hello";
      if (event.type === "hello" || outdates(event)) reload();
    });
    return () => {
      left = true;
      unsubscribe();
    };
  }, [path]);
  return state;
}
