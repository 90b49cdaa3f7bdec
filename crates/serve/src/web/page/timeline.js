// The timeline: every job of every node, by stage. Only the rows in view are drawn, and the axis
// spans those rows, so a bar can be read however long the delivery is.

import { h, redraw, svg } from "./dom.js";
import { command, empty, icon, nodeLink, stack } from "./parts.js";
import { ticks, timeScale } from "./scale.js";
import { isLive, now, store } from "./store.js";
import { STAGES, count, dotted, duration, lookOf, percent, spaced, spend, stopwatch, timeOfDay } from "./words.js";

const LANE = 28;
const SLICES = 240;

/** @typedef {{id: number, bars: Bar[]}} Lane a task's jobs, or with id -1 the branch's */

function lanesOf() {
  /** @type {Map<number, Lane>} */
  const lanes = new Map();
  for (const bar of store.bars) {
    for (const id of bar.tasks.length ? bar.tasks : bar.stage === "land" ? [] : [-1]) {
      if (!lanes.get(id)?.bars.push(bar)) lanes.set(id, { id, bars: [bar] });
    }
  }
  return [...lanes.values()];
}

/** @param {Bar} bar */
const lengthOf = (bar) => Math.max((bar.end ?? now()) - bar.start, 0);

function timeByStage() {
  const sums = new Map(Object.keys(STAGES).map((stage) => [stage, 0]));
  for (const bar of store.bars) sums.set(bar.stage, (sums.get(bar.stage) ?? 0) + lengthOf(bar));
  const [parts, all] = [[...sums].filter((it) => it[1] > 0), [...sums.values()].reduce((a, b) => a + b)];
  const lost = store.bars.filter((it) => it.failed).reduce((sum, it) => sum + lengthOf(it), 0);
  const entry = (/** @type {string} */ tone, /** @type {string} */ name, /** @type {number} */ millis) =>
    h(`span.${tone}`, h("i.swatch"), name, h("b", duration(millis)), percent(millis, all));
  return [
    stack(parts.map(([stage, millis]) => [stage, millis, STAGES[stage]])),
    h("div.legend", parts.map(([stage, millis]) => entry(stage, STAGES[stage], millis)), lost > 0 && entry("failed", "Of these, failed or rejected", lost)),
  ];
}

/** How many agents ran at each moment. @param {import("./scale.js").Scale} scale */
function agentsAtWork(scale) {
  const [slices, slice] = [new Float64Array(SLICES), scale.length / SLICES];
  for (const bar of store.bars.filter((it) => it.agent)) {
    const [from, to] = [scale.at(bar.start) / slice, scale.at(bar.end ?? now()) / slice];
    for (let at = Math.floor(from); at < Math.min(to, SLICES); at++) slices[at] += Math.min(to, at + 1) - Math.max(from, at);
  }
  const most = Math.max(store.summary?.max_parallel ?? 1, ...slices);
  const d = `M0 1${Array.from(slices, (it, at) => `V${(1 - it / most).toFixed(3)}H${at + 1}`).join("")}V1z`;
  return svg("svg", { viewBox: `0 0 ${SLICES} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, svg("path", { d }));
}

/** @param {Lane} lane @param {number} row @param {(time: number) => number} place in percent */
function laneRow({ id, bars }, row, place) {
  const tile = store.tiles[id];
  const [start, end] = [bars[0].start, Math.max(...bars.map((it) => it.end ?? now()))];
  const across = (/** @type {number} */ from, /** @type {number} */ to) => `left:${place(from)}%;width:${place(to) - place(from)}%`;
  const block = (/** @type {Bar} */ bar) => {
    const isBeside = !bar.agent && bars.some((it) => it.agent && it.start <= bar.start && bar.start < (it.end ?? Infinity));
    const title = dotted(STAGES[bar.stage], bar.agent, bar.attempt && `run ${bar.attempt}`, spaced(bar.outcome), duration(lengthOf(bar)), spend(bar.usage), `from ${timeOfDay(bar.start)}`);
    const spec = `i.bar.${bar.stage}${bar.failed ? ".lost" : ""}${bar.end === null ? ".going" : ""}${isBeside ? ".beside" : ""}`;
    return h(spec, { style: across(bar.start, bar.end ?? now()), title }, bar.agent && h("span", bar.agent));
  };
  return h(`div.lane${tile && tile.key === store.node ? ".open" : ""}`, { style: `top:${row * LANE}px`, "data-node": tile?.key },
    h("span.line", tile ? [icon(lookOf(tile)), h("span.grow", nodeLink(tile.key))] : [icon("land"), h("b.grow", "The branch")]),
    h("span.track", h("i.wait", { style: across(start, end), title: "Waiting" }), bars.map(block)),
    h("span.number.quiet", duration(end - start)));
}

/** @returns {View} */
export function timelineView() {
  const [totals, chart, window, axis, rows] = [h("div.totals"), h("div.chart"), h("i.window"), h("span.track"), h("div.lanes")];
  const scroller = h("div.scroller", { tabindex: 0, "aria-label": "Jobs by node", onscroll: () => drawLanes() }, rows);
  let [lanes, scale, followsEnd] = [/** @type {Lane[]} */ ([]), timeScale([], 0), isLive()];
  const jump = (/** @type {MouseEvent} */ event) => {
    const { left, width } = chart.getBoundingClientRect();
    const time = scale.time(((event.clientX - left) / width) * scale.length);
    scroller.scrollTop = lanes.findLastIndex((it) => it.bars[0].start <= time) * LANE - scroller.clientHeight / 2;
  };
  const most = h("span.number.quiet");
  const overview = h("div.lane.overview", h("span.quiet", "Agents at work"), h("span.track", { onclick: jump }, chart, window), most);
  const full = h("div.timeline", totals, overview, h("div.lane.axis", h("span.quiet", "Node"), axis, h("span.number.quiet", "Took")), scroller);
  const element = h("div.fills");

  function drawLanes() {
    const first = Math.max(0, Math.floor(scroller.scrollTop / LANE));
    const shown = lanes.slice(first, first + Math.ceil(scroller.clientHeight / LANE) + 1);
    if (!shown.length) return;
    followsEnd = isLive() && scroller.scrollTop + scroller.clientHeight >= scroller.scrollHeight - LANE;
    const from = first ? scale.at(shown[0].bars[0].start) : 0;
    const to = Math.max(from + 1, ...shown.flatMap((it) => it.bars.map((bar) => scale.at(bar.end ?? now()))));
    const share = (/** @type {number} */ at) => (100 * (at - from)) / (to - from);
    const { step, places } = ticks(from, to, Math.max(2, axis.clientWidth / 110));
    const label = (/** @type {number} */ at) => (step < 1000 ? `${+(at / 1000).toFixed(3)} s` : stopwatch(at));
    const pauses = scale.pauses.filter((it) => it.at > from && it.at < to);
    const marks = (/** @type {boolean} */ isNamed) => [
      places.map((at) => h("i.tick", { style: `left:${share(at)}%` }, isNamed && share(at) < 96 && label(at))),
      pauses.map((it) => h("i.tick.pause", { style: `left:${share(it.at)}%` }, !isNamed && h("span", `paused ${duration(it.millis)}`))),
    ];
    const inputs = [first, shown.length, from, to, store.summary?.records, store.node];
    redraw(axis, inputs, () => marks(true));
    redraw(rows, inputs, () => [
      h("div.lane.grid", h("span"), h("span.track", marks(false))),
      shown.map((lane, at) => laneRow(lane, first + at, (time) => share(scale.at(time)))),
    ]);
    window.hidden = shown.length === lanes.length;
    window.style.cssText = `left:${(100 * from) / scale.length}%;width:${(100 * (to - from)) / scale.length}%`;
  }

  let drawn = "";
  new ResizeObserver(drawLanes).observe(scroller);
  return {
    element,
    update() {
      redraw(element, store.bars.length > 0, () => (store.bars.length ? full : empty(
        "Nothing has run yet",
        h("p", "Each run of an agent, each check and each landing will be a bar here."),
        command(store.summary?.again ?? ""),
      )));
      const version = `${store.summary?.records} ${Math.floor(now() / 1000)}`;
      if (drawn !== version) [drawn, lanes, scale] = [version, lanesOf(), timeScale(store.bars, now())];
      redraw(totals, version, () => [h("h2", "Where the time went", h("span.quiet", count(store.bars.length, "job"))), timeByStage()]);
      redraw(chart, version, () => agentsAtWork(scale));
      redraw(most, store.summary?.max_parallel, () => `limit ${store.summary?.max_parallel}`);
      rows.style.height = `${lanes.length * LANE}px`;
      if (followsEnd) scroller.scrollTop = scroller.scrollHeight;
      drawLanes();
    },
  };
}
