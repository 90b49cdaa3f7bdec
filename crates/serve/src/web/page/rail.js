// Beside the graph: what is stuck, what is running and what has just happened.

import { h, redraw } from "./dom.js";
import { command, icon, nodeLink, paged, section, timer } from "./parts.js";
import { coded } from "./prose.js";
import { EXPORTED } from "./source.js";
import { addressOf, isLive, store } from "./store.js";
import { STAGES, count, dotted, grouped, short, timeOfDay } from "./words.js";

/** @param {Decision[]} decisions */
function railDecisions(decisions) {
  const row = (/** @type {Decision} */ { kind, nodes, reason }) => h("li",
    h("div.line", icon(kind === "held" ? "held" : "failed"), h("span.grow", nodes.length ? nodeLink(nodes[0]) : h("b", "The delivery"))),
    h("p.clamp", coded(reason)));
  const all = h("a", { href: addressOf({ v: "decisions", n: "" }) }, decisions.length > 3 ? `All ${grouped(decisions.length)}` : "Decide");
  return section("Needs you", all, h("ul.rows", decisions.slice(0, 3).map(row)));
}

/** @param {Bar} job */
function railJob({ tasks, stage, agent, start, attempt = 1 }) {
  const what = tasks.length === 1 ? nodeLink(store.tiles[tasks[0]].key) : h("b", tasks.length ? count(tasks.length, "node") : "The branch");
  const how = dotted(STAGES[stage], agent, attempt > 1 && `run ${attempt}`);
  return h("li.line", icon(["author", "review", "land"].includes(stage) ? stage : "gate"), h("span.grow", what, " ", h("span.quiet", how)), timer(start));
}

/** @param {Summary} summary @param {Bar[]} jobs */
function railNow({ phase, again, max_parallel, targets, decisions }, jobs) {
  if (isLive() || (EXPORTED && phase === "running")) {
    const list = paged("now", jobs, (shown) => h("ul.rows", shown.map(railJob)), 12);
    const agents = `${jobs.filter((it) => it.agent).length} of ${count(max_parallel, "agent")}`;
    return section(EXPORTED ? "Running at the export" : "Running", agents, jobs.length ? list : h("p.quiet", "The run is waiting."));
  }
  if (phase === "complete") {
    const lines = targets.map(({ branch, verified_commit: at }) => h("p", "Landed on ", h("code", branch), at && [" as ", h("code", short(at))], "."));
    return section("Complete", h("a", { href: addressOf({ v: "receipt", n: "" }) }, "Receipt"), lines);
  }
  if (store.fault) return null;
  if (phase === "waiting") return section("Waiting", "", h("p.quiet", "The run goes on by itself when you have decided."));
  const [title, next] = phase === "new" ? ["Not started", "To start it:"] : ["Not running", decisions.length ? "When you have decided, go on with:" : "Nothing is lost. To go on:"];
  return section(title, "", h("p.quiet", next), command(again));
}

/** @param {Summary["recent"]} recent */
function railRecent(recent) {
  const row = (/** @type {Summary["recent"][0]} */ { at, node, level, text }) => h(`li.${level}`,
    h("time", timeOfDay(at)), h("p.clamp", { title: text }, node && [nodeLink(node.length > 60 ? count(node.split(", ").length, "node") : node), " "], coded(text)));
  return section("Latest", "", h("ol.recent", recent.map(row)));
}

/** @returns {View} */
export function rail() {
  const [stuck, running, latest] = [h("div"), h("div"), h("div")];
  return {
    element: h("aside.rail", { "aria-label": "What is happening" }, stuck, running, latest),
    update() {
      const { summary } = store;
      if (!summary) return;
      const { decisions, recent, phase, again, targets } = summary;
      const jobs = store.bars.filter((it) => it.end === null);
      redraw(stuck, [decisions.slice(0, 3), decisions.length], () => decisions.length > 0 && railDecisions(decisions));
      redraw(running, [jobs, phase, again, targets, decisions.length, store.fault], () => railNow(summary, jobs));
      redraw(latest, recent[0] ?? null, () => recent.length > 0 && railRecent(recent));
    },
  };
}
