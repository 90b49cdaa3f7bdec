// Laying a graph out in layers, from left to right, in time that follows its size.
//
// A layer that is too tall to see is folded into several columns, and a graph that is too long is
// folded into bands, like lines of text.

export const CARD = { width: 184, height: 50 };
const GAP = { row: 14, column: 56, folded: 14, band: 44, lane: 10 };
const [ROW, COLUMN] = [CARD.height + GAP.row, CARD.width + GAP.column];
/** A graph of up to so many layers is never folded into bands, which hide where edges go. */
const UNBROKEN = 12;
/** With more bends than this, long edges run straight, behind the cards. */
const MOST_BENDS = 1500;

/** A node, or with no id a bend of a long edge. @typedef {{id?: number, layer: number, x: number, y: number, band: number, before: Spot[], after: Spot[]}} Spot */

/** @param {number} layer @param {number} [id] @returns {Spot} */
const spot = (layer, id) => ({ id, layer, x: 0, y: 0, band: 0, before: [], after: [] });

/** @param {Spot} it */
const heightOf = (it) => (it.id === undefined ? GAP.lane : ROW);

/** @param {Spot[]} spots @param {number} otherwise */
const meanY = (spots, otherwise) => (spots.length ? spots.reduce((sum, it) => sum + it.y, 0) / spots.length : otherwise);

/** Each node in the layer after its last prerequisite. @param {{id: number, needs: number[]}[]} nodes */
function layered(nodes) {
  const spots = new Map(nodes.map(({ id }) => [id, spot(0, id)]));
  for (const { id, needs } of nodes) {
    for (const need of new Set(needs)) {
      const [from, to] = [spots.get(need), spots.get(id)];
      if (from && to) join(from, to);
    }
  }
  const waits = new Map([...spots.values()].map((it) => [it, it.before.length]));
  const ready = [...spots.values()].filter((it) => !it.before.length);
  for (const from of ready) {
    for (const to of from.after) {
      to.layer = Math.max(to.layer, from.layer + 1);
      waits.set(to, (waits.get(to) ?? 0) - 1);
      if (!waits.get(to)) ready.push(to);
    }
  }
  /** @type {Spot[][]} */
  const layers = [];
  for (const it of spots.values()) (layers[it.layer] ??= []).push(it);
  return Array.from(layers, (it) => it ?? []);
}

/** @param {Spot} from @param {Spot} to */
function join(from, to) {
  from.after.push(to);
  to.before.push(from);
}

/** The folding at which most of the graph fits in `room`. None is chosen unless it gains much. @param {number[]} sizes @param {Point} room */
function folding(sizes, room) {
  const tallest = Math.max(...sizes);
  let best = { rows: tallest, width: Infinity, score: 0 };
  for (let rows = tallest; rows >= Math.min(tallest, 4); rows = Math.floor(rows * 0.9)) {
    const long = sizes.reduce((sum, size) => sum + COLUMN + (Math.ceil(size / rows) - 1) * (CARD.width + GAP.folded), 0);
    for (let bands = 1; bands <= Math.min(Math.ceil(sizes.length / UNBROKEN) ** 2, 100); bands++) {
      const scale = Math.min(0.8, room.x / (long / bands), room.y / (bands * (rows * ROW + GAP.band)));
      const score = scale * (rows < tallest ? 0.65 : 1) * (bands > 1 ? 0.55 : 1);
      if (score > best.score) best = { rows, width: bands > 1 ? long / bands : Infinity, score };
    }
  }
  return best;
}

/** Orders each layer by where its neighbours are, so that few edges cross. @param {Spot[][]} layers */
function untangle(layers) {
  const spread = (/** @type {Spot[]} */ layer) => layer.forEach((it, at) => (it.y = (at + 0.5) / layer.length));
  layers.forEach(spread);
  for (const side of /** @type {const} */ (["before", "after", "before", "after", "before"])) {
    for (const layer of side === "before" ? layers : layers.toReversed()) {
      for (const it of layer) it.y = meanY(it[side], it.y);
      spread(layer.sort((a, b) => a.y - b.y));
    }
  }
}

/** Moves a column as near to the heights `wanted` as its order allows. @param {Spot[]} column @param {number[]} wanted */
function settleColumn(column, wanted) {
  /** Runs of spots that touch. @type {{sum: number, size: number}[]} */
  const runs = [];
  let top = 0;
  const offsets = column.map((it) => (top += heightOf(it)) - heightOf(it) / 2);
  wanted.forEach((y, at) => {
    const run = { sum: y - offsets[at], size: 1 };
    for (let last; (last = runs.at(-1)) && last.sum / last.size > run.sum / run.size; runs.pop()) {
      [run.sum, run.size] = [run.sum + last.sum, run.size + last.size];
    }
    runs.push(run);
  });
  runs.flatMap((run) => Array(run.size).fill(run.sum / run.size)).forEach((y, at) => (column[at].y = y + offsets[at]));
}

/** Gives the layers their places, and straightens the edges. @param {Spot[][]} layers */
function placeWhole(layers) {
  layers.forEach((layer, at) => {
    const height = layer.reduce((sum, it) => sum + heightOf(it), 0);
    settleColumn(layer, layer.map(() => -height / layer.length));
    for (const it of layer) it.x = at * COLUMN;
  });
  // Without a bound, a long graph drifts up or down.
  const half = Math.max(...layers.map((layer) => layer.reduce((sum, it) => sum + heightOf(it), 0))) / 2;
  for (let round = 0; round < 8; round++) {
    for (const layer of round % 2 ? layers : layers.toReversed()) {
      const pull = (/** @type {Spot} */ it) => meanY(round < 6 ? [...it.before, ...it.after] : round % 2 ? it.before : it.after, it.y);
      settleColumn(layer, layer.map((it) => Math.max(-half, Math.min(half, pull(it)))));
    }
  }
}

/** @param {Spot[][]} layers @param {number} rows @param {number} width */
function placeFolded(layers, rows, width) {
  let [x, band] = [0, 0];
  for (const layer of layers) {
    if (x >= width) [x, band] = [0, band + 1];
    const columns = Math.ceil(layer.length / rows);
    const middle = band * (rows * ROW + GAP.band) - ((Math.ceil(layer.length / columns) - 1) * ROW) / 2;
    layer.forEach((it, at) => {
      Object.assign(it, { band, x: x + (at % columns) * (CARD.width + GAP.folded), y: middle + Math.floor(at / columns) * ROW });
    });
    x += COLUMN + Math.max(columns - 1, 0) * (CARD.width + GAP.folded);
  }
}

/** An edge between two bands is a stub at each end. @param {Spot[]} route */
function pathOf(route) {
  return route.slice(1).map((to, at) => {
    const from = route[at];
    const [x, middle] = [from.x + CARD.width, (from.x + CARD.width + to.x) / 2];
    if (from.band !== to.band) return `M${x} ${from.y}h28M${to.x - 28} ${to.y}h28`;
    return `${at ? "L" : "M"}${x} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
  }).join("");
}

/** @param {{id: number, needs: number[]}[]} nodes at least one @param {Point} room @returns {Layout} */
export function layOut(nodes, room) {
  const layers = layered(nodes);
  const { rows, width } = folding(layers.map((it) => it.length), room);
  const isWhole = width === Infinity && layers.every((it) => it.length <= rows);
  const routes = layers.flat().flatMap((from) => from.after.map((to) => [from, to]));
  if (isWhole && routes.reduce((sum, [from, to]) => sum + to.layer - from.layer - 1, 0) <= MOST_BENDS) {
    for (const it of layers.flat()) [it.before, it.after] = [[], []];
    for (const route of routes) {
      for (let layer = route[1].layer - 1; layer > route[0].layer; layer--) {
        route.splice(1, 0, spot(layer));
        layers[layer].push(route[1]);
      }
      route.slice(1).forEach((to, at) => join(route[at], to));
    }
  }
  untangle(layers);
  if (isWhole) placeWhole(layers);
  else placeFolded(layers, rows, width);

  const all = layers.flat();
  const top = all.reduce((least, it) => Math.min(least, it.y - CARD.height / 2), Infinity);
  for (const it of all) it.y = Math.round(it.y - top);
  return {
    width: all.reduce((most, it) => Math.max(most, it.x + CARD.width), 0),
    height: all.reduce((most, it) => Math.max(most, it.y + CARD.height / 2), 0),
    places: new Map(all.flatMap(({ id, x, y }) => (id === undefined ? [] : [[id, { x, y: y - CARD.height / 2 }]]))),
    edges: routes.map((route) => ({ from: route[0].id ?? 0, to: route.at(-1)?.id ?? 0, path: pathOf(route) })),
  };
}
