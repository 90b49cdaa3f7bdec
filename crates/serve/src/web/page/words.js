// Numbers and statuses in words.

/** @type {Record<string, string>} */
export const STAGES = {
  author: "Writing", gate: "Checks", review: "Review", hosted_ci: "Hosted CI", land: "Landing",
  closing: "Closing run", acceptance: "Acceptance",
};

/** How a node can look, in the order of the progress bar. @type {Record<string, string>} */
export const LOOKS = {
  done: "Done", land: "Landing", review: "In review", gate: "Checking", author: "Writing", failed: "Blocked",
  held: "Held", behind: "Behind a blocked node", abandoned: "Abandoned", todo: "To do",
};

/** @type {Record<string, string>} */
const LOOK_OF_STATUS = { in_progress: "author", ci_check: "gate", in_review: "review", merging: "land", blocked: "failed" };

/** A key of `LOOKS`. @param {Tile} tile */
export function lookOf(tile) {
  if (tile.held) return "held";
  if (tile.status === "blocked" && tile.behind !== null) return "behind";
  return LOOK_OF_STATUS[tile.status] ?? tile.status;
}

/** @param {Tile} tile */
export const isActive = (tile) => lookOf(tile) in STAGES;

/** @param {number} number */
export const grouped = (number) => number.toLocaleString("en-US");

/** @param {number} number @param {string} thing */
export const count = (number, thing) => `${grouped(number)} ${thing}${number === 1 ? "" : "s"}`;

/** @param {string} name */
export const spaced = (name) => name.replace(/[_-]/g, " ");

/** @param {string} name */
export const capital = (name) => spaced(name).replace(/^./, (it) => it.toUpperCase());

/** The mock engine's commits have several parts. @param {string} commit */
export const short = (commit) => commit.split("-")[0].slice(0, 7);

/** A length of time, to two units at most. @param {number} millis */
export function duration(millis) {
  const seconds = Math.round(Math.max(millis, 0) / 1000);
  const two = (/** @type {number} */ it) => String(Math.floor(it) % 60).padStart(2, "0");
  if (millis < 995) return `${Math.round(Math.max(millis, 0))} ms`;
  if (millis < 9950) return `${(millis / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${two(seconds)} s`;
  return `${Math.floor(seconds / 3600)} h ${two(seconds / 60)} min`;
}

/** As a stopwatch shows it. @param {number} millis */
export function stopwatch(millis) {
  const seconds = Math.floor(Math.max(millis, 0) / 1000);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60].slice(seconds < 3600 ? 1 : 0);
  return parts.map((it, at) => String(it).padStart(at ? 2 : 1, "0")).join(":");
}

const TIME = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** @param {number} at */
export const timeOfDay = (at) => TIME.format(at);

/** @param {number} at */
export const moment = (at) => `${DAY.format(at)}, ${timeOfDay(at).slice(0, 5)}`;

/** @param {number | null | undefined} dollars */
export function money(dollars) {
  if (dollars === null || dollars === undefined) return "–";
  const digits = dollars > 0 && dollars < 0.01 ? 4 : 2;
  return `$${dollars.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/** @param {Usage} usage */
export const tokensOf = (usage) => usage.input_tokens + usage.output_tokens;

/** The cost, or else the tokens, or else nothing. @param {Usage | null | undefined} usage */
export function spend(usage) {
  if (usage?.cost_usd !== undefined) return money(usage.cost_usd);
  return usage && tokensOf(usage) ? `${compact(tokensOf(usage))} tokens` : "";
}

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

/** Those of the parts that say something. @param {...(string | number | false | null | undefined)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
