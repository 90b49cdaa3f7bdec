// The graph: a card for each node, and the edges between them.

import { camera } from "./camera.js";
import { fill, h, redraw, svg } from "./dom.js";
import { CARD, layOut } from "./layout.js";
import { empty, icon, timer } from "./parts.js";
import { rail } from "./rail.js";
import { go, isLive, planned, store } from "./store.js";
import { LOOKS, count, dotted, grouped, isActive, lookOf } from "./words.js";

/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: { x: -1, y: 0 }, ArrowRight: { x: 1, y: 0 }, ArrowUp: { x: 0, y: -1 }, ArrowDown: { x: 0, y: 1 } };

/** @param {Tile} tile @param {boolean} isGoing @param {Bar | undefined} job */
function cardFace(tile, isGoing, job) {
  const look = lookOf(tile);
  const doing = job ? [h("span.grow", dotted(LOOKS[look], job.agent)), timer(job.start)] : isGoing && h("span.grow", "Waits for its turn");
  return [
    h("span.line", icon(look), h("b.grow", tile.key), tile.attempts > 1 && h("small", `×${tile.attempts}`)),
    h("span.line.quiet", doing || h("span.grow", tile.title)),
  ];
}

/** The nearest node in a direction, by way of an edge if there is one. @param {Layout} layout @param {number} from @param {Point} way */
function neighbour({ places, edges }, from, way) {
  const here = places.get(from) ?? { x: 0, y: 0 };
  const joined = new Set(edges.flatMap((it) => (way.x > 0 && it.from === from ? [it.to] : way.x < 0 && it.to === from ? [it.from] : [])));
  let best = { id: from, cost: Infinity };
  for (const [id, { x, y }] of places) {
    const [along, across] = [(x - here.x) * way.x + (y - here.y) * way.y, Math.abs((x - here.x) * way.y + (y - here.y) * way.x)];
    const cost = Math.abs(along) + across * 3;
    if ((joined.size ? joined.has(id) : along > 0) && cost < best.cost) best = { id, cost };
  }
  return best.id;
}

/** @returns {View} */
export function graphView() {
  const [plain, critical, near] = [svg("path.plain"), svg("path.critical"), svg("path.near")];
  const cardsBox = h("div");
  const sheet = h("div.sheet", svg("svg.edges", { "aria-hidden": "true" }, plain, critical, near), cardsBox);
  const frame = h("div.frame", { role: "group", "aria-label": "The graph. Arrow keys move between nodes." }, sheet);
  const [lens, side, legend, blank] = [camera(frame, sheet), rail(), h("div.legend"), h("div.blank")];
  /** @type {Layout} */
  let layout = { width: 1, height: 1, places: new Map(), edges: [] };
  /** @type {Map<number, HTMLElement>} */
  let cards = new Map();
  let [shape, lines, opened, cursor] = ["", "", "", -1];

  /** @param {number} id @param {boolean} takesFocus */
  function point(id, takesFocus) {
    const [place, card] = [layout.places.get(id), cards.get(id)];
    if (!place || !card) return;
    cards.get(cursor)?.setAttribute("tabindex", "-1");
    card.setAttribute("tabindex", "0");
    cursor = id;
    lens.reveal(place, { x: CARD.width, y: CARD.height });
    if (takesFocus) card.focus({ preventScroll: true });
  }

  /** Lights the edges of one node. @param {number | undefined} id */
  function light(id = store.byKey.get(store.node)?.id) {
    near.setAttribute("d", layout.edges.flatMap((it) => (it.from === id || it.to === id ? [it.path] : [])).join(""));
  }

  /** @param {(tile: Tile) => boolean} wanted */
  function next(wanted) {
    const all = planned().filter(wanted);
    const tile = all.find((it) => it.id > cursor) ?? all[0];
    if (tile) point(tile.id, true);
  }
  const isStuck = (/** @type {Tile} */ it) => ["failed", "held"].includes(lookOf(it));

  /** @param {Tile[]} nodes */
  function build(nodes) {
    // By the window's size, so that the layout is the same whether or not a node is open.
    layout = layOut(nodes, { x: Math.max(innerWidth - 400, 400), y: Math.max(innerHeight - 230, 300) });
    cards = new Map(nodes.map(({ id, key }, at) => {
      const { x, y } = layout.places.get(id) ?? { x: 0, y: 0 };
      const [on, off] = [() => light(id), () => light()];
      const style = `left:${x}px;top:${y}px;width:${CARD.width}px;height:${CARD.height}px`;
      const props = { style, tabindex: at ? -1 : 0, "data-node": key, onpointerenter: on, onpointerleave: off, onblur: off };
      const onfocus = () => {
        light(id);
        if (cards.get(id)?.matches(":focus-visible")) point(id, false);
      };
      return [id, h("button", { ...props, onfocus })];
    }));
    fill(cardsBox, [...cards.values()]);
    plain.setAttribute("d", layout.edges.map((it) => it.path).join(""));
    sheet.classList.toggle("dense", layout.edges.length > 200);
    [cursor, lines] = [-1, ""];
    lens.refit(layout);
  }

  /** @param {Tile[]} nodes @param {number[]} path */
  function paint(nodes, path) {
    const steps = new Map(path.map((id, at) => [id, path[at + 1]]));
    for (const tile of nodes) {
      const [card, look] = [cards.get(tile.id), lookOf(tile)];
      const isGoing = isLive() && isActive(tile);
      const job = isGoing ? store.open.get(tile.id) : undefined;
      const classes = `node ${look}${steps.has(tile.id) ? " critical" : ""}${tile.key === store.node ? " open" : ""}`;
      if (!card) continue;
      if (card.className !== classes) card.className = classes;
      redraw(card, [look, tile.title, tile.attempts, isGoing, job?.job], () => {
        const face = h("span.face", { title: `${tile.key}: ${tile.title}\n${LOOKS[look]}` }, cardFace(tile, isGoing, job));
        return [face, h("span.unseen", LOOKS[look])];
      });
    }
    if (lines === (lines = `${path} ${store.node}`)) return;
    critical.setAttribute("d", layout.edges.flatMap((it) => (steps.get(it.from) === it.to ? [it.path] : [])).join(""));
    light();
  }

  const tool = (/** @type {string} */ text, /** @type {string} */ title, /** @type {() => void} */ act) => h("button", { title, onclick: () => act() }, text);
  const [toActive, toStuck] = [tool("Next active", "Key: a", () => next(isActive)), tool("Next blocked", "Key: b", () => next(isStuck))];
  const zooms = [tool("−", "Zoom out (-)", () => lens.zoom(1 / 1.4)), tool("+", "Zoom in (+)", () => lens.zoom(1.4)), tool("Fit", "Key: f", lens.fit)];
  const tools = h("div.tools", h("div.joined", toActive, toStuck), h("div.joined", zooms));
  const element = h("div.graph", h("div.stage", frame, tools, legend, blank), side.element);
  new ResizeObserver(() => {
    lens.refit();
    if (opened) point(cursor, false);
  }).observe(frame);

  return {
    element,
    update() {
      const [nodes, path] = [planned(), store.summary?.critical_path ?? []];
      side.update();
      tools.hidden = frame.hidden = !nodes.length;
      redraw(blank, nodes.length, () => !nodes.length && empty(
        "No nodes yet",
        h("p", "The graph appears when planning has written the manifest. The design so far is under Plan."),
      ));
      const wanted = JSON.stringify(nodes.map((it) => [it.id, it.key, it.needs]));
      if (wanted !== shape && nodes.length) build(nodes);
      shape = wanted;
      paint(nodes, path.length > 1 ? path : []);
      [toActive.hidden, toStuck.hidden] = [!nodes.some(isActive), !nodes.some(isStuck)];
      const tally = Object.keys(LOOKS).map((look) => nodes.filter((it) => lookOf(it) === look).length);
      redraw(legend, [tally, path.length], () => [
        Object.entries(LOOKS).map(([look, name], at) => tally[at] > 0 && h(`span.${look}`, icon(look), name, h("b", grouped(tally[at])))),
        path.length > 1 && h("span", h("i.rule"), "Critical path", h("b", count(path.length, "node"))),
      ]);
      if (opened !== (opened = store.node)) point(store.byKey.get(opened)?.id ?? -1, false);
    },
    key({ key, target }) {
      const from = [...cards].find(([, card]) => card === target)?.[0];
      /** @type {Record<string, () => void>} */
      const acts = { f: lens.fit, "+": () => lens.zoom(1.4), "=": () => lens.zoom(1.4), "-": () => lens.zoom(1 / 1.4), a: () => next(isActive), b: () => next(isStuck) };
      if (key in ARROWS && (from !== undefined || target === document.body)) {
        point(from === undefined ? (cards.has(cursor) ? cursor : planned()[0]?.id) : neighbour(layout, from, ARROWS[key]), true);
        if (store.node) go({ n: store.tiles[cursor]?.key ?? "" }, true);
        return true;
      }
      acts[key]?.();
      return key in acts;
    },
  };
}
