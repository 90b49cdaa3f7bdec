// What needs a person, with commands to copy.

import { findingsView } from "./checks.js";
import { h, redraw } from "./dom.js";
import { command, empty, icon, nodeLink, output, paged, tag } from "./parts.js";
import { coded } from "./prose.js";
import { store } from "./store.js";
import { count, spaced } from "./words.js";

/** @param {Decision} decision */
export function decisionCard({ decision_key, kind, nodes, reason_code, reason, output: said, findings, next_actions }) {
  const tone = kind === "held" ? "held" : "failed";
  const behind = store.tiles.filter((it) => it.behind !== null && nodes.includes(store.tiles[it.behind].key)).length;
  const named = nodes.slice(0, 6).map((key, at) => [at > 0 && ", ", nodeLink(key)]);
  return h(`article.decision.spaced.${tone}`,
    h("header.line", icon(tone), h("h2.grow", nodes.length ? named : "The delivery", nodes.length > 6 && ` and ${nodes.length - 6} more`),
      behind > 0 && h("span.quiet", `holds up ${count(behind, "node")}`), tag(tone, spaced(reason_code).replace(/^ci /, "CI "))),
    h("p.prose", coded(reason)),
    !findings && said && output(said),
    h("div.commands", next_actions.map(command)),
    findings && findingsView(decision_key, findings));
}

/** @returns {View} */
export function decisionsView() {
  const element = h("div.page");
  return {
    element,
    update() {
      const decisions = store.summary?.decisions ?? [];
      redraw(element, [decisions, store.summary?.progress.blocked], () => (decisions.length ? [
        h("p.quiet", "This page changes nothing. Choose a command, and run it at the top of the project."),
        paged("decisions", decisions, (shown) => shown.map(decisionCard), 20),
      ] : empty("Nothing needs you", h("p", "When a node runs out of reworks, is held or asks a question, the cause and the commands that answer it appear here."))));
    },
  };
}
