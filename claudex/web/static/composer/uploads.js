// Takes files that are picked, pasted or dropped anywhere on the page into a chat's draft.

import { useLayoutEffect, useState } from "preact/hooks";
import { json } from "../state/api.js";
import { draftOf, editDraft } from "../state/drafts.js";

export function useUploads(chatId, onError) {
  const [pending, setPending] = useState([]);
  const [dropping, setDropping] = useState(false);

  async function add(list) {
    const uploads = [...list].map((file) => ({ file, control: new AbortController() }));
    const refused = [];
    onError(null);
    setPending((held) => [...held, ...uploads]);
    // One at a time, so that they keep their order.
    for (const { file, control } of uploads) {
      try {
        const options = { body: file, query: { name: file.name }, signal: control.signal };
        const attachment = await json("POST", "/attachments", options);
        const others = draftOf(chatId).attachments.filter(
          ({ attachmentId }) => attachmentId !== attachment.attachmentId,
        );
        editDraft(chatId, { attachments: [...others, attachment] });
      } catch (error) {
        if (control.signal.aborted) continue;
        refused.push({ name: file.name, error });
        onError({ refused });
      }
      forget(control);
    }
  }

  const forget = (control) => setPending((held) => held.filter((one) => one.control !== control));

  function cancel({ control }) {
    control.abort();
    forget(control);
  }

  function paste(event) {
    const { files, types } = event.clipboardData;
    // An office program copies a picture of its text too, and the text is what was meant.
    if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    add(files);
  }

  useLayoutEffect(() => {
    const leaving = new AbortController();
    function drag(event) {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      setDropping(event.type === "dragover");
      if (event.type === "drop") add(event.dataTransfer.files);
    }
    for (const type of ["dragover", "dragleave", "drop"]) {
      addEventListener(type, drag, { signal: leaving.signal });
    }
    return () => leaving.abort();
  }, []);

  return { add, paste, cancel, dropping, pending };
}
