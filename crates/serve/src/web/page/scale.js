// The timeline's axis: a delivery's time, less the long pauses in which no job ran.

/** @typedef {{at(time: number): number, time(at: number): number, length: number, pauses: {at: number, millis: number}[]}} Scale */

/** @param {Bar[]} bars in the order in which they began @param {number} present @returns {Scale} */
export function timeScale(bars, present) {
  /** @type {{start: number, end: number, at: number}[]} */
  const busy = [];
  const work = bars.reduce((most, it) => Math.max(most, (it.end ?? present) - it.start), 0);
  for (const { start, end } of bars) {
    const last = busy.at(-1);
    if (last && start - last.end < Math.max(5000, work)) last.end = Math.max(last.end, end ?? present);
    else busy.push({ start, end: end ?? present, at: last ? last.at + last.end - last.start : 0 });
  }
  /** @param {number} time */
  const at = (time) => {
    const part = busy.findLast((it) => it.start <= time);
    return part ? part.at + Math.min(time, part.end) - part.start : 0;
  };
  /** @param {number} place */
  const time = (place) => {
    const part = busy.findLast((it) => it.at <= place);
    return part ? part.start + place - part.at : 0;
  };
  const pauses = busy.slice(1).map((it, before) => ({ at: it.at, millis: it.start - busy[before].end }));
  return { at, time, length: Math.max(at(Infinity), 1), pauses };
}

/** Round places between two, about `wanted` of them. @param {number} from @param {number} to @param {number} wanted */
export function ticks(from, to, wanted) {
  const seconds = [0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
  const step = 1000 * (seconds.find((it) => (to - from) / (1000 * it) <= wanted) ?? (to - from) / 1000);
  const first = Math.ceil(from / step);
  return { step, places: Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => (first + at) * step) };
}
