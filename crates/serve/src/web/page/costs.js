// Cost by role, agent and node, and this delivery beside the project's others.

import { h, redraw } from "./dom.js";
import { awaited, meter, nodeLink, paged, section, table } from "./parts.js";
import { EXPORTED, ask } from "./source.js";
import { addressOf, kept, store } from "./store.js";
import { capital, compact, count, duration, grouped, moment, money, percent, tokensOf } from "./words.js";

/** @param {string} name @param {string} value @param {string} note */
const figure = (name, value, note) => h("div.figure", h("span.quiet", name), h("b", value), h("span.quiet", note));

/** Bars are of cost, or of time if no cost is known. @param {string} head @param {[string, Share][]} shares @param {Share} total */
function sharesTable(head, shares, total) {
  const size = (/** @type {Share} */ it) => (total.cost_usd ? (it.cost_usd ?? 0) : it.millis);
  const rows = shares.toSorted((a, b) => size(b[1]) - size(a[1])).map(([name, it]) => [
    h("b", name), meter(size(it) / size(total)), grouped(it.runs), duration(it.millis), tokensOf(it) ? compact(tokensOf(it)) : "–", money(it.cost_usd),
  ]);
  return table([head, total.cost_usd ? "Share of cost" : "Share of time", ">Runs", ">Time", ">Tokens", ">Cost"], rows);
}

/** @param {Summary} summary */
function ownCosts({ costs: { total, by_role, by_agent, landed, first_pass, cost_per_node }, caps }) {
  const dearest = store.tiles.filter((it) => it.cost_usd).sort((a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0)).slice(0, 5);
  const cap = caps.cost_usd ? `of a cap of ${money(caps.cost_usd)}` : total.cost_usd === undefined ? "No agent has reported a cost" : "There is no cap";
  return [
    h("div.figures",
      figure("Spent", money(total.cost_usd), cap),
      figure("Cost per node", money(cost_per_node), `${count(landed, "node")} landed`),
      figure("First-pass rate", percent(first_pass, landed), `${grouped(first_pass)} landed with no rework`),
      figure("Tokens", compact(tokensOf(total)), `${compact(total.input_tokens)} in, ${compact(total.output_tokens)} out`)),
    total.runs ? [
      section("By role", "", sharesTable("Role", Object.entries(by_role).map(([role, it]) => [capital(role), it]), total)),
      section("By agent", "", sharesTable("Agent", Object.entries(by_agent), total)),
    ] : h("p.quiet", "Cost by role and agent appears when an agent's first run has ended."),
    dearest.length > 1 && section("Costliest nodes", "", table(["Node", "Beside the costliest", ">Attempts", ">Cost"],
      dearest.map((it) => [nodeLink(it.key), meter((it.cost_usd ?? 0) / (dearest[0].cost_usd ?? 1)), it.attempts, money(it.cost_usd)]))),
  ];
}

/** @param {Compared[]} all */
function comparedTable(all) {
  const dearest = Math.max(...all.map((it) => it.costs.cost_per_node ?? 0));
  const rows = all.toSorted((a, b) => (b.costs.started_at ?? 0) - (a.costs.started_at ?? 0)).map(({ path, name, progress, costs }) => [
    path === store.manifest ? h("b", name) : h("a", { href: addressOf({ m: path, n: "" }) }, name),
    h("span.quiet", costs.started_at ? moment(costs.started_at) : "not started"),
    `${grouped(progress.done)} / ${grouped(progress.total)}`,
    h("span.line", meter(costs.first_pass / costs.landed, "done"), h("span.value", percent(costs.first_pass, costs.landed))),
    h("span.line", meter((costs.cost_per_node ?? 0) / dearest), h("span.value", money(costs.cost_per_node))),
    money(costs.total.cost_usd),
  ]);
  return paged("compared", rows, (shown) => table(["Delivery", "Began", ">Done", "First-pass rate", "Cost per node", ">Cost"], shown));
}

/** @returns {View} */
export function costsView() {
  const [own, others] = [h("div.sections"), h("div")];
  const compared = kept(() => /** @type {Promise<Compared[]>} */ (ask("costs")), 10_000);
  return {
    element: h("div.page", own, others),
    update() {
      const { summary } = store;
      if (summary) redraw(own, [summary.costs.total, summary.costs.landed, summary.caps], () => ownCosts(summary));
      if (EXPORTED) return;
      const answer = compared([summary?.progress.done, store.deliveries?.length]);
      redraw(others, answer.turn, () => section("Across deliveries", "The newest first", answer.data ? comparedTable(answer.data) : awaited(answer)));
    },
  };
}
