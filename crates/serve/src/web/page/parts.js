// Small parts that several views use.

import { fill, h, svg } from "./dom.js";
import { addressOf, now, store } from "./store.js";
import { LOOKS, count, lookOf, stopwatch } from "./words.js";

/** How many rows of a long list are drawn at a time. */
const PAGE = 50;

const RING = "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 1 0 0-11";
/** Each has a shape of its own, so that none is told by colour alone: strokes, then a fill. @type {Record<string, string[]>} */
const ICONS = {
  todo: [RING],
  behind: [`${RING}M5.5 8h5`],
  author: [RING, "M8 8V4.5A3.5 3.5 0 0 1 11.5 8z"],
  gate: [RING, "M8 4.5a3.5 3.5 0 0 1 0 7z"],
  review: [RING, "M8 8V4.5A3.5 3.5 0 1 1 4.5 8z"],
  land: [RING, "M8 4.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 1 0 0-7"],
  done: ["M3.2 8.6l3.2 3.1l6.4-7.2"],
  failed: ["M8 2.2l6.2 11H1.8zM8 6.6v2.8M8 11.3v.1"],
  cross: ["M4 4l8 8M12 4l-8 8"],
  held: ["M5.7 3.5v9M10.3 3.5v9"],
  abandoned: [`${RING}M4.2 11.8l7.6-7.6`],
  search: ["M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M10.4 10.4l3.1 3.1"],
  theme: [RING, "M8 2.5a5.5 5.5 0 0 0 0 11z"],
  logo: ["M2 8h3.5M5.5 8c2.5 0 1.5-4.5 4.5-4.5h4M5.5 8c2.5 0 1.5 4.5 4.5 4.5h4"],
};

/** @param {string} name @param {string} [tone] a class that colours it */
export function icon(name, tone = name) {
  const [stroke, solid] = ICONS[name] ?? ICONS.todo;
  const props = { viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg(`svg.icon.${tone}`, props, svg("path", { d: stroke }), solid && svg("path.solid", { d: solid }));
}

/** @param {boolean} isGood */
export const tick = (isGood) => (isGood ? icon("done") : icon("cross", "failed"));

/** @param {string} tone @param {Child} text */
export const tag = (tone, text) => h(`span.tag.${tone}`, text);

/** @param {Tile} tile */
export const statusTag = (tile) => tag(lookOf(tile), [icon(lookOf(tile)), LOOKS[lookOf(tile)]]);

/** A time that counts up by itself. @param {number} since */
export const timer = (since) => h("span.timer", { "data-since": since }, stopwatch(now() - since));

/** A node's key, which opens it. @param {string} key */
export function nodeLink(key) {
  const tile = store.byKey.get(key);
  if (!tile) return h("span.key", key);
  return h("a.key", { href: addressOf({ n: key }), "data-node": key, "data-id": `node ${key}`, title: tile.title }, key);
}

/** A link to another site, if the address is one of the web's. @param {string | null | undefined} url @param {string} text */
export function outLink(url, text) {
  const isWeb = url && /^https?:\/\/[\x21-\x7e]+$/i.test(url);
  return isWeb ? h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, text, " ↗") : text;
}

/** A command, with a button that copies it. @param {string} line */
export function command(line) {
  const code = h("code", line);
  const copy = async () => {
    getSelection()?.selectAllChildren(code);
    const isCopied = await navigator.clipboard?.writeText(code.textContent ?? "").then(() => true, () => false);
    fill(button, isCopied ? "Copied" : "Selected");
    setTimeout(() => fill(button, "Copy"), 1500);
  };
  const button = h("button", { onclick: copy, "data-id": `copy ${line}`, "aria-label": `Copy ${line}` }, "Copy");
  return h("div.command", code, button);
}

/** What a program printed, scrolled to its end. @param {string} text */
export const output = (text) => h("div.output", { tabindex: 0 }, h("pre", text.trimEnd()));

/** @param {string} title @param {...Child} rest */
export const empty = (title, ...rest) => h("div.empty", h("h2", title), rest);

/** What stands for an answer that has not come. @param {{error: string}} answer */
export const awaited = ({ error }) => (error ? h("p.callout.failed", { role: "alert" }, error) : h("p.quiet.loading", "Loading…"));

/** @param {Child} title @param {Child} aside @param {...Child} body */
export const section = (title, aside, ...body) => h("section", h("header", h("h2", title), h("span.quiet", aside)), body);

/** Names with their values, less those that have none. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const said = pairs.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return h("dl.facts", said.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** What the reader has opened, closed or asked more of, so that a redraw keeps it. @type {Map<string, number>} */
const choices = new Map();

/** A fold, whose body is drawn when it opens. @param {string} id @param {boolean} isOpen @param {Child} head @param {() => Child} draw */
export function fold(id, isOpen, head, draw) {
  const [key, body] = [`${store.manifest} ${store.node} ${id}`, h("div.body")];
  const open = Boolean(choices.get(key) ?? isOpen);
  const onclick = () => {
    const opens = !details.hasAttribute("open");
    choices.set(key, +opens);
    if (opens && !body.hasChildNodes()) fill(body, draw());
  };
  const details = h("details.fold", { open }, h("summary", { onclick, "data-id": id }, head), body);
  if (open) fill(body, draw());
  return details;
}

/**
 * A list of which only the start is drawn until the reader asks for more.
 * @template T @param {string} id @param {T[]} items @param {(items: T[]) => Child} draw @param {number} [first]
 */
export function paged(id, items, draw, first = PAGE) {
  const [key, list] = [`${store.manifest} more ${id}`, h("div.paged")];
  /** @param {number} shown */
  const show = (shown) => {
    const onclick = () => {
      choices.set(key, shown * 4);
      show(shown * 4);
    };
    const left = items.length - shown;
    fill(list, [draw(items.slice(0, shown)), left > 0 && h("button.more", { onclick }, `Show more (${count(left, "other")})`)]);
  };
  show(choices.get(key) ?? first);
  return list;
}

/** A heading that starts with `>` is of a column of numbers. @param {string[]} heads @param {Child[][]} rows */
export function table(heads, rows) {
  const cell = (/** @type {string} */ kind, /** @type {number} */ at) => (heads[at].startsWith(">") ? `${kind}.number` : kind);
  const head = h("thead", h("tr", heads.map((it, at) => h(cell("th", at), it.replace(">", "")))));
  return h("div.table", h("table", head, h("tbody", rows.map((row) => h("tr", row.map((it, at) => h(cell("td", at), [it])))))));
}

/** A bar that is filled to `share`, from 0 to 1. @param {number} share @param {string} [tone] */
export const meter = (share, tone = "author") => h(`span.meter.${tone}`, h("i", { style: `width:${Math.min(share || 0, 1) * 100}%` }));

/** A bar of parts, each a tone with its size and its name. @param {[string, number, string][]} parts */
export const stack = (parts) => h("div.stack", parts.filter((it) => it[1] > 0).map(([tone, size, title]) => h(`i.${tone}`, { style: `flex-grow:${size}`, title })));
