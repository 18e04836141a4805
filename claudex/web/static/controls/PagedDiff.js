// A diff that the server gives a page at a time, with the way to the next.

import { useState } from "preact/hooks";
import { html } from "../html.js";
import { t } from "../text/i18n.js";
import { Button } from "./Button.js";
import { Callout } from "./Callout.js";
import { Diff } from "./Diff.js";

/** @typedef {{diff: string, next?: number, unfiltered?: string[]}} Page */

/** @param {{first: Page, read: (offset: number) => Promise<Page>}} props */
export function PagedDiff({ first, read }) {
  const { diff, before, after } = usePages(first, read);
  return html`${before}<${Diff} diff=${diff} />${after}`;
}

/**
 * The diff so far, and what is to stand around it.
 * @param {Page} first
 * @param {(offset: number) => Promise<Page>} read
 */
export function usePages(first, read) {
  const [later, setLater] = useState({ first, pages: first });
  const { diff, next } = later.first === first ? later.pages : first; // Unless it was read anew.
  async function more() {
    const page = await read(next ?? 0);
    setLater({ first, pages: { diff: diff + page.diff, next: page.next } });
  }
  const files = first.unfiltered?.slice(0, 20).join(", ");
  const doubt = t("The repository's own filter was not run, so git may see no change in: {files}", {
    files,
  });
  const button = html`<${Button} look="outline" onClick=${more}>${t("Show more of this diff")}<//>`;
  return { diff, before: files && html`<${Callout} text=${doubt} />`, after: next && button };
}
