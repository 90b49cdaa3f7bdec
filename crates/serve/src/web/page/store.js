// What the page knows, and where in it the reader is.

import { EXPORTED, ask, listen } from "./source.js";

export const store = {
  manifest: "",
  view: "graph",
  /** The key of the node that is open. */
  node: "",
  /** @type {Known[] | null} */
  deliveries: null,
  /** @type {Summary | null} */
  summary: null,
  /** @type {Tile[]} */
  tiles: [],
  /** @type {Bar[]} */
  bars: [],
  /** @type {Map<string, Tile>} */
  byKey: new Map(),
  /** The job that each task has open. @type {Map<number, Bar>} */
  open: new Map(),
  /** Why what is shown may be out of date. */
  fault: "",
  /** How far the server's clock is ahead. */
  skew: 0,
  changed: () => {},
};

let hangUp = () => {};
let isListening = false;

/** Whether jobs that are open are really going on. */
export const isLive = () => !EXPORTED && !store.fault && ["running", "elsewhere"].includes(store.summary?.phase ?? "");

/** The time on the delivery's clock, which stands while nothing runs. */
export const now = () => (isLive() ? Date.now() + store.skew : (store.summary?.latest_at ?? 0));

/** The plan's nodes. */
export const planned = () => store.tiles.filter((tile) => tile.kind === "node");

/** @param {Patch} patch */
function takePatch({ now: theirs, summary, tiles, bars }) {
  store.summary = /** @type {Summary} */ ({ ...store.summary, ...summary });
  [store.tiles.length, store.bars.length] = [tiles.length, bars.length];
  for (const [id, tile] of tiles.changed) store.tiles[id] = { ...tile, id };
  for (const [at, bar] of bars.changed) store.bars[at] = bar;
  store.byKey = new Map(store.tiles.filter((it) => it.kind !== "removed").map((it) => [it.key, it]));
  store.open = new Map(store.bars.filter((it) => it.end === null).flatMap((it) => it.tasks.map((id) => [id, it])));
  [store.skew, store.fault] = [theirs - Date.now(), ""];
  store.changed();
}

/** @param {string} why */
function noteFault(why) {
  store.fault = why;
  store.changed();
}

/** A browser keeps few connections to one server, so a page that is out of sight gives up its own. */
export function connect() {
  hangUp();
  isListening = Boolean(store.manifest) && (!document.hidden || Boolean(EXPORTED));
  if (!isListening) return;
  hangUp = listen(store.manifest, takePatch, (why, isOver) => {
    isListening = !isOver;
    noteFault(why || "The connection was lost. Trying again.");
    if (isOver) setTimeout(() => isListening || connect(), 2000);
  });
}

/** Looks for new deliveries, and keeps the title true while the page is out of sight. */
export async function poll() {
  try {
    const deliveries = /** @type {Known[]} */ (await ask("deliveries"));
    store.deliveries = deliveries;
    const latest = deliveries.toSorted((a, b) => +b.running - +a.running || (b.changed_at ?? 0) - (a.changed_at ?? 0));
    if (!store.manifest && latest.length) go({ m: latest[0].path }, true);
    const { manifest } = store;
    const summary = document.hidden && manifest && (await ask("summary", { manifest }));
    if (summary && document.hidden && store.summary && manifest === store.manifest) store.summary = summary;
    if (!manifest || document.hidden) store.fault = "";
    store.changed();
  } catch (error) {
    // A stream that is open tells of its own faults, and of their end.
    if (!isListening) noteFault(/** @type {Error} */ (error).message);
  }
}

/** The address of this page with another manifest (`m`), view (`v`) or node (`n`). @param {Record<string, string>} change */
export function addressOf(change) {
  const all = { m: EXPORTED ? "" : store.manifest, v: store.view, n: store.node, ...change };
  return `#${new URLSearchParams(Object.entries(all).filter(([, value]) => value))}`;
}

/** @param {Record<string, string>} change @param {boolean} [replaces] whether Back skips the present place */
export function go(change, replaces = false) {
  history[replaces ? "replaceState" : "pushState"](null, "", addressOf(change));
  readAddress();
}

export function readAddress() {
  const said = new URLSearchParams(location.hash.slice(1));
  const manifest = EXPORTED?.board.summary.manifest ?? said.get("m") ?? store.manifest;
  [store.view, store.node] = [said.get("v") ?? "graph", said.get("n") ?? ""];
  if (manifest !== store.manifest) {
    Object.assign(store, { manifest, summary: null, tiles: [], bars: [], byKey: new Map(), open: new Map(), fault: "" });
    connect();
  }
  store.changed();
}

/**
 * Keeps the answer to one question. The function that this returns asks again when it is given
 * another `version`, though never while it is asking or within `pause` milliseconds.
 * @template T @param {() => Promise<T>} question @param {number} [pause]
 * @returns {(version: unknown) => {data: T | null, error: string, turn: number}}
 */
export function kept(question, pause = 250) {
  const answer = { data: /** @type {T | null} */ (null), error: "", turn: 0 };
  let [asked, isBusy, text] = ["", false, ""];
  /** @param {T | null} data @param {string} error */
  const settle = (data, error) => {
    const before = text;
    text = JSON.stringify([data, error]);
    if (text !== before) Object.assign(answer, { data, error, turn: answer.turn + 1 });
    store.changed();
    setTimeout(() => {
      isBusy = false;
      store.changed();
    }, pause);
  };
  return (version) => {
    const wanted = JSON.stringify([version, store.fault]);
    if (wanted !== asked && !isBusy) {
      [asked, isBusy] = [wanted, true];
      question().then((data) => settle(data, ""), (error) => settle(answer.data, error.message));
    }
    return answer;
  };
}
