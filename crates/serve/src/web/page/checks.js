// What omac saw: commands with their output, and the integrity gates' findings.

import { diffView } from "./diff.js";
import { fill, h } from "./dom.js";
import { awaited, fold, output, paged, tag, tick } from "./parts.js";
import { coded } from "./prose.js";
import { EXPORTED, ask } from "./source.js";
import { store } from "./store.js";
import { capital, compact, count, dotted, duration, short, spaced } from "./words.js";

/** @type {Record<string, string>} */
const PURPOSES = {
  gate: "On the change", landing: "On the merged tree", preview: "On a trial merge", blame: "On the target alone",
  defect: "To reproduce a defect",
};

/** A log, and a word on what is left out of it. @param {JobLog} log */
export const logView = ({ text, cut, bytes }) => [
  cut && h("p.quiet", `The end of ${compact(bytes)} bytes.`),
  text.trim() ? output(text) : h("p.quiet", "It printed nothing."),
];

/** The end of some output, with a button for the rest. @param {string | undefined} tail @param {string | null | undefined} path */
export function tailView(tail, path) {
  const box = h("div.spaced");
  const onclick = () => ask("log", { manifest: store.manifest, path: path ?? "" })
    .then((log) => fill(box, logView(log)), (error) => fill(box, [tail && output(tail), awaited({ error: error.message })]));
  const hasLog = Boolean(path) && !EXPORTED;
  fill(box, [tail ? output(tail) : !hasLog && h("p.quiet", "No output was kept."), hasLog && tail && h("button.more", { onclick }, "Show the whole log")]);
  if (hasLog && !tail) onclick();
  return box;
}

/** @param {string} id @param {CheckResult[]} results */
export function resultsView(id, results) {
  const row = (/** @type {CheckResult} */ { command, status, exit_code, millis, tail, log, flaky, reused, tests }) => {
    const passed = status === "passed";
    const ending = !passed && (status === "failed" && exit_code !== undefined ? `exit ${exit_code}` : spaced(status));
    const counted = tests && (tests.failed ? `${tests.failed} of ${count(tests.passed + tests.failed, "test")} failed` : count(tests.passed, "test"));
    const head = [tick(passed), h("code.grow", { title: command }, command), flaky && tag("held", "flaky"), h("span.quiet", dotted(counted, ending, reused ? "reused" : duration(millis)))];
    return fold(`${id} ${command}`, !passed, head, () => tailView(tail, log));
  };
  const failuresFirst = results.toSorted((a, b) => +(a.status === "passed") - +(b.status === "passed"));
  return paged(id, failuresFirst, (shown) => h("div.card", shown.map(row)), 8);
}

/** The checks on the change, and any others that failed or came last. @param {string} id @param {CheckRun[]} runs */
export function checksView(id, runs) {
  return runs.map(({ purpose, commit, results, more_passed: more }, at) => {
    const matters = purpose === "gate" || at === runs.length - 1 || results.some((it) => it.status !== "passed");
    return matters && results.length > 0 && [
      h("h3", PURPOSES[purpose] ?? capital(purpose), h("code.quiet", short(commit))),
      resultsView(`${id} ${at}`, results),
      Boolean(more) && h("p.quiet", `${more} more passed.`),
    ];
  });
}

/** @param {string} id @param {Finding[]} findings */
export function findingsView(id, findings) {
  const row = (/** @type {Finding} */ { kind, message, paths = [], tests = [], diff, output: said }, /** @type {number} */ at) => {
    const unsaid = [...paths, ...tests].filter((it) => !message.includes(it) && !diff?.includes(it));
    return h("div.finding.spaced",
      h("p", tag("held", capital(kind)), " ", coded(message)),
      unsaid.length > 0 && h("p.clamp", h("code.quiet", unsaid.join(", "))),
      diff && findings.findIndex((it) => it.diff === diff) === at && diffView(`${id} ${at}`, diff),
      said && output(said));
  };
  return paged(id, findings, (shown) => shown.map(row), 10);
}
