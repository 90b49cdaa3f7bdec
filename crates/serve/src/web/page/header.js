// The top of the page: which delivery, how it stands, and the views.

import { showFinder, showKeys } from "./dialogs.js";
import { h, redraw } from "./dom.js";
import { icon, meter, stack, tag } from "./parts.js";
import { coded } from "./prose.js";
import { EXPORTED } from "./source.js";
import { addressOf, go, isLive, now, planned, store } from "./store.js";
import { LOOKS, compact, count, duration, grouped, lookOf, moment, money, spend, stopwatch, timeOfDay, tokensOf } from "./words.js";

/** @type {Record<string, [string, string]>} */
const PHASES = {
  running: ["author", "Running"], complete: ["done", "Complete"], stopped: ["held", "Not running"],
  waiting: ["held", "Waiting for you"], new: ["todo", "Not started"], elsewhere: ["review", "On another machine"],
};

/** A browser may refuse storage, as some do for a file. @param {string} [theme] */
export function applyTheme(theme) {
  try {
    if (theme) localStorage.setItem("omac-theme", theme);
    theme ??= localStorage.getItem("omac-theme") ?? "";
  } catch {
    // The choice then lasts as long as the page.
  }
  document.documentElement.style.colorScheme = theme ?? "";
}

export function switchTheme() {
  const isDark = (document.documentElement.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  applyTheme(isDark ? "light" : "dark");
}

/** The tab tells how the delivery stands, to someone who is in another. */
export function entitle() {
  const { summary, fault } = store;
  if (!summary) return;
  const { decisions, progress, name, phase } = summary;
  const title = h("title", fault ? "Offline · " : decisions.length > 0 && `(${decisions.length}) `, `${progress.done}/${progress.total} ${name} · omac`);
  document.title = title.textContent ?? "";
  const colour = fault ? "888" : decisions.length ? "e5484d" : { running: "3e78f0", complete: "2f9e63" }[phase] ?? "888";
  const ring = (/** @type {string} */ rest) => `%3Ccircle cx='8' cy='8' r='6' fill='none' stroke='%23${colour}' stroke-width='3.5' ${rest}/%3E`;
  const arc = `pathLength='20' stroke-dasharray='${Math.round((20 * progress.done) / (progress.total || 1))} 20' transform='rotate(-90 8 8)'`;
  const href = `data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E${ring("opacity='.35'")}${ring(arc)}%3C/svg%3E`;
  const link = document.querySelector("link[rel=icon]");
  if (link?.getAttribute("href") !== href) link?.setAttribute("href", href);
}

function picker() {
  const all = store.deliveries ?? [];
  const name = h("h1", store.summary?.name ?? all.find((it) => it.path === store.manifest)?.name);
  if (!all.some((it) => it.path !== store.manifest)) return name;
  const option = (/** @type {Known} */ it) => h("option", { value: it.path, selected: it.path === store.manifest }, it.name, it.running && " (running)");
  const groups = [["manifest", "Manifests"], ["plan", "Being planned"], ["run", "Tasks of omac run"]].map(([kind, label]) => {
    const some = all.filter((it) => it.kind === kind);
    return some.length > 0 && h("optgroup", { label }, some.map(option));
  });
  const paths = ["manifest", "plan", "run"].flatMap((kind) => all.filter((it) => it.kind === kind));
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => go({ m: paths[target.selectedIndex].path, n: "" });
  return h("label.picker", name, h("select", { onchange, "aria-label": "Delivery", "data-id": "picker" }, groups));
}

/** @param {Summary} summary */
function vitals({ progress, usage, caps, costs, ends_at, phase, mock }) {
  const vital = (/** @type {string} */ name, /** @type {Child} */ value, /** @type {Child} */ note) => h("div.vital", h("span.quiet", name), h("span.line", h("b", value), note));
  const [used, cap, capped] = caps.cost_usd ? [usage.cost_usd ?? 0, caps.cost_usd, money(caps.cost_usd)] : [tokensOf(usage), caps.tokens, `${compact(caps.tokens ?? 0)} tokens`];
  const took = now() - (costs.started_at ?? now());
  const left = (ends_at ?? 0) - now();
  const within = left < 60_000 ? "under a minute" : left < 3_600_000 ? `about ${Math.round(left / 60_000)} min` : `about ${duration(left)}`;
  return [
    progress.total > 0 && vital("Done", grouped(progress.done), h("span.quiet", `of ${grouped(progress.total)}`)),
    vital("Spent", caps.cost_usd ? money(used) : cap ? compact(used) : spend(usage) || "–", cap ? [h("span.quiet", `of ${capped}`), meter(used / cap, used / cap > 0.85 ? "failed" : "author")] : null),
    costs.started_at && vital(phase === "complete" ? "Took" : "Elapsed", phase === "complete" ? duration(took) : stopwatch(took), null),
    isLive() && !mock && vital("Expected end", ends_at && left > 0 ? timeOfDay(ends_at).slice(0, 5) : "–", h("span.quiet", !ends_at ? "no history yet" : left > 0 ? `in ${within}` : "later than usual")),
  ];
}

/** @param {string[]} views their names, in order @returns {View} */
export function header(views) {
  const [which, standing, goal, numbers, tabs, bar, alert] = [h("div.which"), h("div.line"), h("p.goal.quiet"), h("div.vitals"), h("nav", { "aria-label": "Views" }), h("div.progress"), h("div", { role: "status" })];
  const find = h("button.find", { onclick: showFinder }, icon("search"), h("span", "Find a node"), h("kbd", "/"));
  const actions = h("div.line", find,
    h("button.plain", { onclick: switchTheme, title: "Light or dark (t)", "aria-label": "Switch the theme" }, icon("theme")),
    h("button.plain", { onclick: showKeys, title: "Keys (?)", "aria-label": "Show the keys" }, "?"));
  const title = h("div.title", h("div.line", h("span.brand", icon("logo"), "omac"), which, standing), goal);
  return {
    element: h("header.top", h("div.row", title, numbers), h("div.row", tabs, actions), bar, alert),
    update() {
      const { summary, fault } = store;
      const stuck = summary?.decisions.length ?? 0;
      find.hidden = !store.byKey.size;
      redraw(which, [store.deliveries?.map((it) => [it.path, it.running]), store.manifest, summary?.name], picker);
      redraw(goal, summary?.goal ?? null, () => summary?.goal !== summary?.name && coded(summary?.goal ?? ""));
      redraw(standing, [summary?.phase, summary?.mock, stuck, fault], () => summary && [
        fault ? tag("todo", "Out of date") : tag(PHASES[summary.phase][0], [h("i.dot"), PHASES[summary.phase][1]]),
        stuck > 0 && h("a.tag.failed", { href: addressOf({ v: "decisions", n: "" }) }, count(stuck, "decision")),
        summary.mock && tag("todo", "Mock engine"),
        EXPORTED && tag("todo", `Exported ${moment(EXPORTED.board.now)}`),
      ]);
      redraw(numbers, [summary?.records, summary?.progress, summary?.phase, summary?.ends_at, Math.floor(now() / 1000)], () => summary && vitals(summary));
      redraw(tabs, [store.view, store.manifest, stuck], () => store.manifest && views.map((name, at) => {
        const v = name.toLowerCase();
        const props = { href: addressOf({ v, n: "" }), "aria-current": v === store.view && "page", "data-id": v, title: `Key: ${at + 1}` };
        return h("a", props, name, v === "decisions" && stuck > 0 && h("span.badge", grouped(stuck)));
      }));
      const looks = planned().map(lookOf);
      const tally = Object.keys(LOOKS).map((look) => looks.filter((it) => it === look).length);
      redraw(bar, tally, () => stack(Object.entries(LOOKS).map(([look, name], at) => [look, tally[at], `${name}: ${tally[at]}`])));
      const trouble = summary && (fault || (summary.fault && `The files as they are now cannot be read, so the last good ones are shown.\n${summary.fault}`));
      redraw(alert, trouble, () => trouble && h("p.banner.prose", trouble));
    },
  };
}
