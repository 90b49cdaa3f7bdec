// The plan: its goal, design and acceptance flows with their results, and the config.

import { tailView } from "./checks.js";
import { fill, h, redraw } from "./dom.js";
import { awaited, command, facts, fold, icon, nodeLink, paged, section, statusTag, tag, tick } from "./parts.js";
import { coded, documentView } from "./prose.js";
import { EXPORTED, ask } from "./source.js";
import { kept, store } from "./store.js";
import { count, dotted, short } from "./words.js";

/** @param {Flow} flow @param {Acceptance["reports"]} rounds */
function flowRow({ id, name, actions }, rounds) {
  const results = rounds.map((round) => round.results.find((it) => it.id === id));
  const result = rounds.at(-1)?.outdated ? undefined : results.at(-1);
  const earlier = results.length > 1 && h("span.line", { title: "Each round, oldest first" }, results.map((it) => (it ? tick(it.status === "pass") : icon("todo"))));
  const head = [
    result ? tick(result.status === "pass") : icon("todo"), h("span.grow", h("b", id), " ", h("span.quiet", name)),
    result?.regressed && tag("failed", "regressed"), earlier, result && tag(result.basis === "observed" ? "todo" : "held", result.basis),
  ];
  return fold(`flow ${id}`, result?.status === "fail", head, () => h("div.spaced",
    actions.map((it) => facts([["Step", it.step], ["How", it.how && h("code", it.how)], ["Expected", it.expected]])),
    result?.notes && tailView(result.notes, result.log)));
}

/** @param {Flow[]} flows @param {Acceptance | null} acceptance */
function flowsSection(flows, acceptance) {
  const rounds = acceptance?.reports ?? [];
  const last = rounds.at(-1);
  const passed = last?.results.filter((it) => it.status === "pass").length;
  const aside = last && !last.outdated
    ? dotted(`${passed} of ${count(last.results.length, "flow")} passed on ${short(last.commit)}`, `round ${last.round}`, acceptance?.status === "waived" && "waived")
    : flows.length > 0 && "They are tried when every node has landed";
  const none = h("p.quiet", "There is no acceptance document, so the nodes' own checks decide when this delivery is complete.");
  return section("Acceptance", aside, flows.length ? paged("flows", flows, (shown) => h("div.card", shown.map((it) => flowRow(it, rounds)))) : none);
}

function configFold() {
  return h("div.card", fold("config", false, h("code.grow", ".omac/config.yaml"), () => {
    const box = h("div", awaited({ error: "" }));
    ask("config").then((it) => fill(box, h("pre.listing", JSON.stringify(it, null, 2))), (error) => fill(box, awaited({ error: error.message })));
    return box;
  }));
}

/** @returns {View} */
export function planView() {
  const element = h("div.page");
  const documents = kept(() => /** @type {Promise<Documents>} */ (ask("plan", { manifest: store.manifest })));
  return {
    element,
    update() {
      const papers = store.tiles.filter((it) => it.kind === "paper");
      const { acceptance = null, notices = [], progress } = store.summary ?? {};
      const answer = documents([papers, progress?.total]);
      redraw(element, [answer.turn, acceptance, papers, notices], () => {
        if (!answer.data) return awaited(answer);
        const { goal, design, flows } = answer.data;
        const paper = (/** @type {Tile} */ it) => h("li.line", h("span.grow", nodeLink(it.key), " ", h("span.quiet", it.title)), statusTag(it));
        return [
          goal && section("Goal", "", h("p.prose.lead", coded(goal))),
          papers.length > 0 && section("Tasks beside the nodes", "Each opens like a node", h("ul.rows.card", papers.map(paper))),
          flowsSection(flows, acceptance),
          section("Design", "", design ? documentView(design) : [
            h("p.quiet", "This delivery has no design document. A planned one has:"), command('omac plan create --name NAME --goal "what to build"'),
          ]),
          notices.length > 0 && section("Notices", "", notices.slice(0, 50).map((it) => h("p.quiet", it))),
          !EXPORTED && section("Config", "What may be a secret is masked", configFold()),
        ];
      });
    },
  };
}
