// A unified diff, coloured, with a fold for each file.

import { h } from "./dom.js";
import { fold, paged } from "./parts.js";

/** How many lines are drawn before the reader asks for more. */
const DIFF_LINES = 400;

/** @typedef {{kind: string, old: number, now: number, text: string}} DiffLine */

/** @param {string} text */
function diffFiles(text) {
  /** @type {{name: string, added: number, removed: number, lines: DiffLine[]}[]} */
  const files = [];
  let [old, now, inHunk] = [0, 0, false];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const starts = line.startsWith("diff --git ");
    if (starts || !files.length) {
      files.push({ name: (starts && line.match(/ "?b\/(.*?)"?$/)?.[1]) || "Change", added: 0, removed: 0, lines: [] });
      inHunk = false;
    }
    const [file, hunk] = [files[files.length - 1], line.match(/^@@ -(\d+)\S* \+(\d+)/)];
    if (hunk) [old, now, inHunk] = [+hunk[1], +hunk[2], true];
    if (!inHunk && line.startsWith("+++ b/")) file.name = line.slice(6).trimEnd();
    if (!inHunk && /^(diff --git|index|---|\+\+\+) /.test(line)) continue;
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]] ?? "note";
    const [isOld, isNew] = [inHunk && /^[- ]/.test(line), inHunk && /^[+ ]/.test(line)];
    file.lines.push({ kind, old: isOld ? old++ : 0, now: isNew ? now++ : 0, text: line });
    if (kind === "added" || kind === "removed") file[kind] += 1;
  }
  return files;
}

/** @param {DiffLine[]} lines */
function diffLines(lines) {
  const row = (/** @type {DiffLine} */ it) => h(`div.${it.kind}`, h("i", it.old || ""), h("i", it.now || ""), h("span", it.text));
  return h("div.diff", lines.map(row));
}

/** @param {string} id @param {string} text */
export function diffView(id, text) {
  let room = DIFF_LINES;
  const files = diffFiles(text).map((file) => {
    const fits = room > 0;
    room -= file.lines.length;
    return { ...file, fits };
  });
  return paged(id, files, (shown) => h("div.card", shown.map(({ name, added, removed, lines, fits }) => {
    const head = [h("code.grow", name), added > 0 && h("span.ink.done", `+${added}`), removed > 0 && h("span.ink.failed", `−${removed}`)];
    return fold(`${id} ${name}`, fits, head, () => paged(`${id} ${name}`, lines, diffLines, DIFF_LINES));
  })));
}
