// What an agent said and did in one run. While it runs, this keeps up with it.

import { logView } from "./checks.js";
import { h, redraw } from "./dom.js";
import { awaited, fold } from "./parts.js";
import { ask } from "./source.js";
import { isLive, store } from "./store.js";
import { capital, dotted } from "./words.js";

/** @param {Bar} run */
function transcriptBox({ job, runtime, end }) {
  const box = h("div.spaced", awaited({ error: "" }));
  const step = (/** @type {string} */ text) => {
    const call = text.match(/^([\w.-]{1,40}): ([^]*)/);
    return h("li", call ? [h("b", call[1]), " ", h("code", call[2])] : text);
  };
  const read = async () => {
    try {
      /** @type {JobLog} */
      const log = await ask("log", { manifest: store.manifest, job: String(job), runtime: runtime ?? "" }, `log/${job}`);
      redraw(box, log.bytes, () => (log.steps.length ? [
        h("div.output", { tabindex: 0 }, h("ol.steps", log.cut && h("li.quiet", "Earlier steps are left out."), log.steps.map(step))),
        fold(`raw ${job}`, false, "As it was printed", () => logView(log)),
      ] : end === null && !log.text ? h("p.quiet", "It has printed nothing yet.") : logView(log)));
    } catch (error) {
      redraw(box, String(error), () => awaited({ error: /** @type {Error} */ (error).message }));
    }
    if (end === null) setTimeout(follow, 1000);
  };
  // Someone who has scrolled back or selected text is reading.
  const follow = () => {
    const isRead = [...box.querySelectorAll(".output")].some((it) => it.scrollTop < 0) || !getSelection()?.isCollapsed;
    if (box.isConnected && isLive()) return document.hidden || isRead || !box.checkVisibility() ? setTimeout(follow, 1000) : read();
  };
  read();
  return box;
}

/** @param {Bar[]} runs @param {boolean} opensLast */
export function transcriptsView(runs, opensLast) {
  return h("div.card", runs.map((run) => {
    const head = [h("span.grow", h("b", capital(run.role ?? "")), " ", run.agent), h("span.quiet", dotted(run.runtime, run.end === null && "running"))];
    return fold(`transcript ${run.job}`, run.end === null || (opensLast && run === runs.at(-1)), head, () => transcriptBox(run));
  }));
}
