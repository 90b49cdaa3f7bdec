// Searching what the repository has learned.

import { h, redraw } from "./dom.js";
import { awaited, command, empty, fold, icon, tag } from "./parts.js";
import { coded } from "./prose.js";
import { ask } from "./source.js";
import { kept, store } from "./store.js";
import { capital } from "./words.js";

/** @param {Remembered} record */
function recordCard({ id, kind, title, summary, details, files, approved, stale, updated_at }) {
  return h("article.record.spaced",
    h("header.line", tag("author", capital(kind)), h("h2.grow", { title }, title), stale && tag("held", "stale"), !approved && tag("todo", "not approved"), h("span.quiet", updated_at.slice(0, 10))),
    summary !== title && h("p.prose", coded(summary)),
    h("p.clamp", h("code.quiet", [id, ...files].join("  "))),
    details && fold(`record ${id}`, false, "Details", () => h("p.prose", details)));
}

/** @returns {View} */
export function memoryView() {
  const props = { type: "search", placeholder: "An error, a file or a question", "aria-label": "Search the memory", maxlength: 2000, oninput: () => store.changed() };
  const [field, found] = [/** @type {HTMLInputElement} */ (h("input", props)), h("div.spaced", { "aria-live": "polite" })];
  const search = kept(async () => /** @type {Remembered[] | null} */ (field.value.trim() ? (await ask("memory", { q: field.value })).results : null), 150);
  return {
    element: h("div.page", h("label.search", icon("search"), field), found),
    key({ key }) {
      if (key === "/") field.focus();
      return key === "/";
    },
    update() {
      const answer = search(field.value.trim());
      redraw(found, answer.turn, () => {
        if (answer.error) return awaited(answer);
        if (answer.data?.length) return answer.data.map(recordCard);
        const [title, said] = answer.data
          ? ["Nothing is known about that", "Try other words. To have omac read the docs and the git history too:"]
          : ["What this repository has learned", "Decisions, dead ends and what then worked, gotchas and flaky checks. Deliveries add to it as they run. To add the docs and the git history:"];
        return empty(title, h("p", said), command("omac memory ingest"));
      });
    },
  };
}
