// One node: what stops it, each attempt with its evidence, and its contract.

import { checksView, findingsView, resultsView } from "./checks.js";
import { decisionCard } from "./decisions.js";
import { diffView } from "./diff.js";
import { h, redraw } from "./dom.js";
import { awaited, empty, facts, icon, nodeLink, outLink, section, statusTag, tag, timer } from "./parts.js";
import { coded, documentView } from "./prose.js";
import { blockersView, reviewView } from "./reviews.js";
import { ask } from "./source.js";
import { go, isLive, kept, store } from "./store.js";
import { transcriptsView } from "./transcript.js";
import { capital, count, dotted, duration, moment, short, spaced, spend } from "./words.js";

/** Any part of a contract. @param {unknown} value @param {boolean} isCode @returns {Child} */
function valueView(value, isCode) {
  if (Array.isArray(value)) return value.map((it) => h("div", valueView(it, isCode)));
  if (value === null || value === false || value === "") return null;
  if (typeof value !== "object") return isCode ? h("code", String(value)) : String(value);
  const pairs = Object.entries(value);
  return pairs.length > 0 && facts(pairs.map(([key, it]) => [capital(key.replace("verification_", "")), valueView(it, /command|path|pr_base/.test(key))]));
}

/** @param {Tile} tile @param {NodeView} node */
function nodeFacts(tile, node) {
  const links = (/** @type {string[]} */ keys) => keys.length > 0 && [keys.slice(0, 12).map((key, at) => [at > 0 && ", ", nodeLink(key)]), keys.length > 12 && ` and ${keys.length - 12} more`];
  return facts([
    ["Agents", dotted(node.worker && `${node.worker} writes`, node.reviewer && `${node.reviewer} reviews`)],
    ["Needs", links(node.blocked_by)],
    ["Needed by", links(store.tiles.filter((it) => it.kind === "node" && it.needs.includes(tile.id)).map((it) => it.key))],
    ["Landed", node.commit && [h("code", short(node.commit)), " on ", h("code", node.target), node.waiver && [" ", tag("held", "waived by a person")]]],
    ["Pull request", node.pr_url && outLink(node.pr_url, node.pr_url)],
    ["Issue", node.work_item && outLink(node.work_item.url, node.work_item.key)],
    ["Held", node.hold_reason],
    ["Cost", spend(node.usage)],
    ["Steered", node.comments.map(({ at, command }) => h("div", spaced(typeof command === "string" ? command : Object.keys(command)[0]), " ", h("span.quiet", moment(at))))],
  ]);
}

/** @param {Attempt} attempt @param {Bar[]} runs its agents' */
function attemptView(attempt, runs) {
  const { agent, outcome, message, millis, started_at, usage, setback, checks, inspection, reviews, diff, change, hosted_failures } = attempt;
  const id = `attempt ${started_at}`;
  const isProven = typeof inspection?.proof === "object";
  const clean = h("p.line", icon("done"), `No findings. ${isProven ? "A check that failed before the change passes with it." : "No check was seen to fail without the change."}`);
  return [
    h("div.spaced",
      h("p.quiet", dotted(agent, outcome === "running" && !isLive() ? "cut off" : outcome, millis !== null && duration(millis), spend(usage)), millis === null && isLive() && [" · ", timer(started_at)]),
      message && h("p.prose.said", coded(message)),
      setback && h("p.callout.held.prose", h("b", "Sent back: "), coded(setback))),
    checks.length > 0 && section("Checks", "", checksView(id, checks)),
    hosted_failures && section("Hosted CI", "", resultsView(`${id} hosted`, hosted_failures)),
    inspection && section("Integrity", "", inspection.findings ? findingsView(`${id} findings`, inspection.findings) : clean),
    reviews.length > 0 && section("Review", "", h("div.card", reviews.map(reviewView))),
    diff && section("Diff", change && count(change.paths.length, "file"), diffView(`${id} diff`, diff)),
    runs.length > 0 && section("Transcript", "", transcriptsView(runs, !diff)),
  ];
}

/** @param {string} key @returns {View} */
export function nodePanel(key) {
  const [head, body] = [h("header"), h("div.sections")];
  const answer = kept(() => /** @type {Promise<NodeView>} */ (ask(`node/${encodeURIComponent(key)}`, { manifest: store.manifest }, `node/${key}`)));
  /** The attempt that the reader has chosen. By default it is the last. @type {number | null} */
  let chosen = null;

  /** @param {Tile} tile @param {NodeView} node @param {Bar[]} jobs */
  function nodeBody(tile, node, jobs) {
    const { attempts, decision } = node;
    const at = Math.min(chosen ?? Infinity, attempts.length - 1);
    const [from, to] = [at > 0 ? attempts[at].started_at : 0, attempts[at + 1]?.started_at ?? Infinity];
    const runs = jobs.filter((it) => it.agent && it.start >= from && it.start < to);
    const choice = (/** @type {Attempt} */ it, /** @type {number} */ index) => {
      const onclick = () => {
        chosen = index;
        store.changed();
      };
      const look = it.landing ? icon("done") : it.setback ? icon("cross", "failed") : null;
      return h("button", { onclick, "data-id": `attempt ${index}`, "aria-pressed": String(index === at), "aria-label": `Attempt ${index + 1}` }, look, index + 1);
    };
    const [blockers, contract] = [blockersView(attempts), valueView(node.contract, false)];
    return [
      nodeFacts(tile, node),
      decision && decisionCard(decision),
      blockers && section("Review blockers", "By round", blockers),
      node.document && section("Document", "", documentView(node.document)),
      at >= 0 ? h("div.sections.attempt",
        h("header.line", h("h2.grow", `Attempt ${at + 1} of ${attempts.length}`), attempts.length > 1 && h("div.joined", attempts.map(choice))),
        attemptView(attempts[at], runs)) : runs.length > 0 && section("Transcript", "", transcriptsView(runs, true)),
      node.plan && section("Its planner's notes", "", documentView(node.plan)),
      tile.kind === "node" && section("Contract", "", contract instanceof Node && contract.hasChildNodes() ? contract : h("p.quiet", "It has none.")),
    ];
  }

  const close = h("button.plain", { onclick: () => go({ n: "" }), "aria-label": "Close", title: "Close (Esc)" }, icon("cross"));
  return {
    element: h("aside.panel", { "aria-label": `Node ${key}` }, h("div.head", head, close), h("div.scrolls", { tabindex: 0 }, body)),
    update() {
      const tile = store.byKey.get(key);
      redraw(head, tile ?? null, () => [h("div.line", h("h1.grow", { title: key }, key), tile && statusTag(tile)), tile && h("p.quiet.clamp", tile.title)]);
      if (!tile) return redraw(body, null, () => empty("There is no such node", h("p", "It may have left the plan.")));
      const jobs = store.bars.filter((it) => it.tasks.includes(tile.id));
      const stop = store.summary?.decisions.find((it) => it.nodes.includes(key));
      const { data, error, turn } = answer([tile, jobs.map((it) => it.end), stop]);
      redraw(body, [turn, chosen, isLive()], () => (data ? nodeBody(tile, data, jobs) : awaited({ error })));
    },
  };
}
