// The page as a whole: which view is shown, the keys, and when to draw.

import { costsView } from "./costs.js";
import { decisionsView } from "./decisions.js";
import { showFinder, showKeys } from "./dialogs.js";
import { fill, h, redraw } from "./dom.js";
import { graphView } from "./graph.js";
import { applyTheme, entitle, header, switchTheme } from "./header.js";
import { memoryView } from "./memory.js";
import { nodePanel } from "./node.js";
import { awaited, command, empty, output } from "./parts.js";
import { planView } from "./plan.js";
import { receiptView } from "./receipt.js";
import { EXPORTED, ask } from "./source.js";
import { connect, go, isLive, now, planned, poll, readAddress, store } from "./store.js";
import { timelineView } from "./timeline.js";
import { stopwatch } from "./words.js";

const VIEWS = Object.entries({
  Graph: graphView, Timeline: timelineView, Decisions: decisionsView, Plan: planView, Receipt: receiptView,
  Cost: costsView, ...(!EXPORTED && { Memory: memoryView }),
});

const masthead = header(VIEWS.map(([name]) => name));
const [content, drawer] = [h("main"), h("div.drawer")];
/** @type {{view: View | null, panel: View | null, opener: Element | null}} */
const mounted = { view: null, panel: null, opener: null };
let isDue = false;

/** What stands for the views while there is no delivery to show. */
function nothingYet() {
  if (store.fault) return empty("This cannot be shown", output(store.fault), h("p", "The page tries again by itself."));
  if (store.manifest || !store.deliveries) return awaited({ error: "" });
  return empty("No deliveries yet",
    h("p", "This page follows the first one as soon as it begins. For one task:"), command('omac run "fix the failing test"'),
    h("p", "For a whole feature:"), command('omac plan create --name NAME --goal "what to build"'));
}

function drawPage() {
  isDue = false;
  const { manifest, summary, node } = store;
  const [name, make] = VIEWS.find(([it]) => it.toLowerCase() === store.view) ?? VIEWS[0];
  masthead.update();
  const before = mounted.panel;
  redraw(drawer, summary && [manifest, node], () => {
    if (!node && mounted.opener instanceof HTMLElement && drawer.contains(document.activeElement)) mounted.opener.focus();
    if (!mounted.panel) mounted.opener = document.activeElement;
    mounted.panel = summary && node ? nodePanel(node) : null;
    return mounted.panel?.element;
  });
  redraw(content, summary ? [manifest, name] : [manifest, store.fault, store.deliveries?.length], () => {
    mounted.view = summary && make();
    return mounted.view?.element ?? nothingYet();
  });
  mounted.view?.update();
  mounted.panel?.update();
  // The graph keeps the focus, so that its arrows go on from node to node.
  if (mounted.panel !== before && !document.activeElement?.matches(".node.open")) enterPanel();
}

/** Gives the open node the keys that scroll, and Tab. */
function enterPanel() {
  /** @type {HTMLElement | null} */ (drawer.querySelector(".scrolls"))?.focus();
}

store.changed = () => {
  entitle();
  if (!isDue) requestAnimationFrame(drawPage);
  isDue = true;
};

/** @param {number} step */
function stepNode(step) {
  const nodes = planned();
  const at = nodes.findIndex((it) => it.key === store.node);
  go({ n: nodes.at((at < 0 ? Math.min(step, 0) : at + step) % nodes.length)?.key ?? "" }, true);
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  "/": showFinder, "?": showKeys, t: switchTheme, j: () => stepNode(1), k: () => stepNode(-1),
  Escape: () => store.node && go({ n: "" }),
  ...Object.fromEntries(VIEWS.map(([name], at) => [at + 1, () => go({ v: name.toLowerCase(), n: "" })])),
};

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("input, select")) return event.key === "Escape" ? target.blur() : undefined;
  if (mounted.view?.key?.(event)) return event.preventDefault();
  if (!Object.hasOwn(SHORTCUTS, event.key)) return;
  event.preventDefault();
  SHORTCUTS[event.key]();
});

document.addEventListener("click", (event) => {
  const key = /** @type {Element} */ (event.target).closest("[data-node]")?.getAttribute("data-node");
  if (!key || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (key === store.node) enterPanel();
  else go({ n: key });
});

setInterval(() => {
  if (document.hidden || !isLive()) return;
  for (const it of document.querySelectorAll("[data-since]")) fill(it, stopwatch(now() - Number(it.getAttribute("data-since"))));
  masthead.update();
  if (store.view === "timeline") store.changed();
}, 1000);

applyTheme();
document.body.append(masthead.element, h("div.below", content, drawer));
addEventListener("hashchange", readAddress);
readAddress();
if (!EXPORTED) {
  document.addEventListener("visibilitychange", connect);
  poll();
  ask("meta").then(({ refresh }) => setInterval(poll, Math.min(refresh, 86_400) * 1000), () => setInterval(poll, 10_000));
}
