// Takes files that are picked, pasted or dropped anywhere on the page into a chat's draft.

import { useLayoutEffect, useState } from "preact/hooks";
import { post } from "../state/api.js";
import { draftOf, editDraft } from "../state/drafts.js";

export function useUploads(chatId, onError) {
  const [pending, setPending] = useState([]);
  const [dropping, setDropping] = useState(false);

  async function add(list) {
    const files = [...list];
    const refused = [];
    onError(null);
    setPending((held) => [...held, ...files]);
    // One at a time, so that they keep their order.
    for (const file of files) {
      try {
        const attachment = await post("/attachments", file, { name: file.name });
        const others = draftOf(chatId).attachments.filter(
          ({ attachmentId }) => attachmentId !== attachment.attachmentId,
        );
        editDraft(chatId, { attachments: [...others, attachment] });
      } catch (error) {
        refused.push({ name: file.name, error });
        onError({ refused });
      }
      setPending((held) => held.filter((other) => other !== file));
    }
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

  return { add, paste, dropping, names: pending.map((file) => file.name) };
}
