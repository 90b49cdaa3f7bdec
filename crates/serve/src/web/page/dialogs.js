// Finding a node by typing, and the list of keys.

import { fill, h } from "./dom.js";
import { icon } from "./parts.js";
import { go, store } from "./store.js";
import { LOOKS, lookOf } from "./words.js";

const KEYS = [
  ["1 – 7", "Switch view"], ["/", "Find a node, or search the memory"], ["j  k", "Open the next or the previous node"],
  ["← ↑ → ↓", "Move through the graph"], ["Enter", "Open the node, and then move into it"], ["Esc", "Close it"],
  ["a  b", "Go to the next active or blocked node"], ["+  -  f", "Zoom in, zoom out, fit"], ["t", "Light or dark"], ["?", "These keys"],
];

/** @param {string} label @param {...Child} body */
function showDialog(label, ...body) {
  const onclick = (/** @type {MouseEvent} */ event) => event.target === dialog && dialog.close();
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-label": label, onclick, onclose: () => dialog.remove() }, body));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function showKeys() {
  showDialog("Keys", h("div.keys", h("h2", "Keys"), h("dl.facts", KEYS.map(([keys, what]) => [h("dt", h("kbd", keys)), h("dd", what)]))));
}

export function showFinder() {
  let [found, at] = [/** @type {Tile[]} */ ([]), 0];
  const pick = (/** @type {Tile | undefined} */ tile) => {
    if (!tile) return;
    dialog.close();
    go({ n: tile.key });
  };
  const draw = () => {
    const row = (/** @type {Tile} */ tile, /** @type {number} */ index) =>
      h("li.line", { id: `found-${index}`, role: "option", "aria-selected": String(index === at), onclick: () => pick(tile) },
        icon(lookOf(tile)), h("span.grow", h("b", tile.key), " ", h("span.quiet", tile.title)), h("span.quiet", LOOKS[lookOf(tile)]));
    fill(list, found.length ? found.map(row) : h("li.quiet", "No node has those words in its id, title or status."));
    field.setAttribute("aria-activedescendant", `found-${at}`);
  };
  const oninput = () => {
    const typed = field.value.trim().toLowerCase();
    const fits = (/** @type {Tile} */ it) => typed.split(/\s+/).every((word) => `${it.key} ${it.title} ${LOOKS[lookOf(it)]}`.toLowerCase().includes(word));
    const rank = (/** @type {Tile} */ it) => +(it.key.toLowerCase() !== typed) + +!it.key.toLowerCase().startsWith(typed) + +(lookOf(it) === "behind");
    [found, at] = [[...store.byKey.values()].filter(fits).sort((a, b) => rank(a) - rank(b)).slice(0, 12), 0];
    draw();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (event.key === "Enter") return pick(found[at]);
    at = (at + step) % Math.max(found.length, 1);
    draw();
  };
  const props = { placeholder: "An id, a title or a status", role: "combobox", "aria-label": "Find a node", "aria-controls": "found", "aria-expanded": "true" };
  const field = /** @type {HTMLInputElement} */ (h("input", { ...props, oninput, onkeydown }));
  const list = h("ul.found", { id: "found", role: "listbox" });
  const dialog = showDialog("Find a node", h("label.search", icon("search"), field), list);
  oninput();
}
