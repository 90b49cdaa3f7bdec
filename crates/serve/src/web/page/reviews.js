// A node's reviews, and its blockers from round to round.

import { h } from "./dom.js";
import { facts, fold, tag, tick } from "./parts.js";
import { count, dotted, duration, spaced, spend } from "./words.js";

/** Each blocker with the rounds that raised it. A retry empties the ledger, so the reports are read. @param {Attempt[]} attempts */
export function blockersView(attempts) {
  const reports = attempts.flatMap((it) => it.reviews).flatMap((it) => it.report ?? []);
  const blockers = new Map(reports.flatMap((it) => it.blockers).map((it) => [it.root_cause_key, it]));
  return blockers.size > 0 && h("div.card", [...blockers].map(([key, { summary, evidence, required_fix }]) => {
    const raised = reports.map((report) => report.blockers.some((it) => it.root_cause_key === key));
    const isOpen = raised.at(-1) ?? false;
    const pip = (/** @type {boolean} */ is, /** @type {number} */ at) => {
      const [tone, said] = is ? ["failed", "raised"] : at < raised.indexOf(true) ? ["todo", "not raised"] : ["done", "fixed"];
      return h(`span.pip.${tone}`, { title: `Round ${at + 1}: ${said}` }, at + 1);
    };
    const head = [h("span.grow", { title: summary }, summary), h("span.pips", raised.map(pip)), tag(isOpen ? "failed" : "done", isOpen ? "open" : "fixed")];
    return fold(`blocker ${key}`, isOpen, head, () => facts([["Blocker", summary], ["Evidence", evidence], ["Fix", required_fix]]));
  }));
}

/** @param {AgentRun} run */
export function reviewView({ attempt, agent, outcome, message, report, millis, usage }) {
  const verdict = report ? tag(report.verdict === "reject" ? "failed" : "done", spaced(report.verdict)) : tag("review", outcome);
  const head = [verdict, h("span.grow", `by ${agent}`), h("span.quiet", dotted(report?.nits.length && count(report.nits.length, "nit"), millis !== null && duration(millis), spend(usage)))];
  return fold(`review ${attempt}`, Boolean(message || report?.nits.length), head, () => h("div.spaced",
    message && h("p.prose", message),
    report?.blockers.map((it) => h("p.prose", tag("failed", "blocker"), " ", it.summary)),
    report?.nits.map((nit) => h("p.prose", tag("todo", "nit"), " ", nit)),
    report?.obligation_results.map((it) => h("div.line.top", tick(it.status === "pass"), h("p.prose", h("code", it.obligation_id), " ", h("span.quiet", it.evidence))))));
}
