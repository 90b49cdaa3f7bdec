// The receipt: what the journal shows was observed, and every way in which that falls short.

import { resultsView } from "./checks.js";
import { h, redraw } from "./dom.js";
import { awaited, command, facts, icon, nodeLink, outLink, paged, section, table, tag } from "./parts.js";
import { coded } from "./prose.js";
import { ask } from "./source.js";
import { kept, store } from "./store.js";
import { capital, count, lookOf, short, spaced, spend } from "./words.js";

/** @param {Receipted["nodes"]} nodes */
function receiptNodes(nodes) {
  return table(["Node", "Commit", ">Checks", "Review", "Proof", ">Cost"], nodes.map((it) => {
    const tile = store.byKey.get(it.id);
    return [
      h("span.line", { title: spaced(it.status) }, icon(tile ? lookOf(tile) : "abandoned"), h("span.grow", nodeLink(it.id))),
      it.commit ? h("code", outLink(it.pr_url, short(it.commit))) : h("span.quiet", spaced(it.status).replace("todo", "to do")),
      it.checks,
      it.waived ? tag("held", "waived") : it.verdict && [spaced(it.verdict), h("span.quiet", ` by ${it.reviewer}`)],
      it.proof,
      spend(it.usage),
    ];
  }));
}

/** @param {Receipted} receipted */
function receiptPage({ receipt, nodes, caveats, command: line }) {
  const { simulated, complete, unfinished = [], branches, journal, plan, usage } = receipt;
  const [tone, title, said] = simulated ? ["held", "A mock delivery", "No command was run, so its receipt will not verify."]
    : complete ? ["done", "Complete", `omac saw the checks of every done node pass on the final commit${nodes.some((it) => it.waived) ? ", apart from those that a person waived" : ""}.`]
    : ["todo", "Unfinished", `${capital(unfinished.join("; "))}. Its receipt will verify once it is complete.`];
  return [
    h(`article.decision.spaced.${tone}`, h("header.line", icon(tone), h("h2", title)), h("p", said), facts([
      ["Landed", branches.map((it) => h("div", h("code", it.name), " at ", h("code", short(it.commit))))],
      ["Cost", spend(usage)],
      ["Journal", journal.records > 0 && [count(journal.records, "record"), ", head ", h("code", journal.head)]],
      ["Plan", h("code", plan.sha256)],
    ]), h("p.quiet", "To sign it, for someone who was not there:"), command(line)),
    caveats.length > 0 && section("What it notes", "", h("ul.rows.card", caveats.map((it) => h("li", coded(it))))),
    nodes.length > 0 && section("Nodes", count(nodes.length, "node"), paged("receipt", nodes, receiptNodes)),
    branches.map(({ name, closing }) => closing && section("Closing run", name, resultsView(`closing ${name}`, closing.results))),
  ];
}

/** @returns {View} */
export function receiptView() {
  const element = h("div.page");
  const receipt = kept(() => /** @type {Promise<Receipted>} */ (ask("receipt", { manifest: store.manifest })), 3000);
  return {
    element,
    update() {
      const answer = receipt([store.summary?.progress, store.summary?.phase]);
      redraw(element, answer.turn, () => (answer.data ? receiptPage(answer.data) : awaited(answer)));
    },
  };
}
