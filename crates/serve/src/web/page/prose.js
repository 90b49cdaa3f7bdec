// Setting plain text and Markdown in type. No link, image or tag in it has any effect.

import { h } from "./dom.js";
import { paged } from "./parts.js";

/** Text, with what is between backticks as code. @param {string} text */
export const coded = (text) => text.split(/`([^`\n]+)`/).map((it, at) => (at % 2 ? h("code.span", it) : it));

/** The same, with bold. @param {string} text */
const phrased = (text) => coded(text).map((part) => (typeof part === "string" ? part.split(/\*\*([^*]+)\*\*/).map((it, at) => (at % 2 ? h("b", it) : it)) : part));

/** @param {string[]} lines */
function documentTable(lines) {
  const cells = (/** @type {string} */ line) => line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/);
  const rows = lines.filter((line) => !/^[|:\s-]+$/.test(line));
  return h("div.table", h("table", rows.map((line, at) => h("tr", cells(line).map((it) => h(at ? "td" : "th", phrased(it.trim())))))));
}

/** @type {Record<string, (lines: string[]) => Child>} */
const BLOCKS = {
  code: (lines) => h("pre", lines.join("\n")),
  table: documentTable,
  heading: (lines) => lines.map((it) => h(it.startsWith("# ") ? "p.heading.first" : "p.heading", phrased(it.replace(/^#+ /, "")))),
  text: (lines) => h("p.prose", lines.map((it) => [phrased(it.replace(/^(\s*)[-*] /, "$1• ")), "\n"])),
};

/** A Markdown document. Its lines stay as they are. @param {string} text */
export function documentView(text) {
  /** @type {{kind: string, lines: string[]}[]} */
  const blocks = [];
  let [fence, before] = ["", ""];
  for (const line of text.split(/\r?\n/)) {
    const isFence = fence ? line.trim() === fence : /^\s*(`{3,}[^`]*$|~~~)/.test(line);
    if (isFence) fence = fence ? "" : (line.match(/[`~]+/)?.[0] ?? "");
    const kind = isFence ? "" : fence ? "code" : !line.trim() ? "" : line.startsWith("|") ? "table" : /^#{1,6} /.test(line) ? "heading" : "text";
    if (kind && kind !== before) blocks.push({ kind, lines: [] });
    if (kind) blocks.at(-1)?.lines.push(line);
    before = kind;
  }
  return paged("document", blocks, (shown) => h("div.document.spaced", shown.map((it) => BLOCKS[it.kind](it.lines))), 200);
}
