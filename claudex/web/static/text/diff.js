// Reads a unified diff into files and numbered lines. It may be a whole git diff or a bare hunk.

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const KINDS = { "+": "added", "-": "removed", " ": "same" };

/** `[{path, added, removed, lines: [{kind, number, text}]}]`; `path` is "" for a bare hunk. */
export function parseDiff(diff, bare = false) {
  const files = [];
  const rows = diff.replace(/\n$/, "").split("\n");
  let file, inHeader, oldLine, newLine;
  const open = (path, header) => {
    files.push((file = { path, added: 0, removed: 0, lines: [] }));
    [inHeader, oldLine, newLine] = [header, null, null];
  };
  rows.forEach((row, index) => {
    if (row.startsWith("diff --git ")) return open(row.split(/ "?b\//).at(-1), true);
    // Within a hunk, a removed line can start with `--- ` too; only a header has all three rows.
    const isHeader =
      row.startsWith("--- ") && rows[index + 1]?.startsWith("+++ ") && HUNK.test(rows[index + 2]);
    if (isHeader && !inHeader && !bare) open("", true);
    if (!file) open("", false);
    if (row.startsWith("@@")) {
      [, oldLine, newLine] = row.match(HUNK)?.map(Number) ?? [];
      inHeader = false;
      file.lines.push({ kind: "note", text: row });
    } else if (inHeader) {
      const named = row.match(/^(?:---|\+\+\+) "?(?:[ab]\/)?(.*?)"?\t?$/)?.[1];
      if (named && named !== "/dev/null") file.path = named;
      if (/^(Binary|rename|(old|new) mode)/.test(row)) file.lines.push({ kind: "note", text: row });
    } else {
      const kind = KINDS[row[0]] ?? "note";
      file.lines.push({ kind, number: kind === "removed" ? oldLine : newLine, text: row });
      if (kind === "added" || kind === "removed") file[kind]++;
      if (oldLine && (kind === "removed" || kind === "same")) oldLine++;
      if (newLine && (kind === "added" || kind === "same")) newLine++;
    }
  });
  return files;
}
