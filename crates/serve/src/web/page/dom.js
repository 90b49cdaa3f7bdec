// Making elements. Every string goes through here, and becomes text and nothing else.

/* oxlint-disable no-control-regex */
const ESCAPES = /\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b\n]*(?:\u0007|\u001b\\))/g;
const CONTROLS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/** Drops a terminal's colours, and spells out what would hide or reorder text. @param {string} text */
export function inert(text) {
  const spelled = (/** @type {string} */ it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(ESCAPES, "").replace(/\r\n?/g, "\n").replace(CONTROLS, spelled);
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [inert(String(child))] : [];
}

/** @param {Element} element @param {Child} children */
export function fill(element, children) {
  const fragment = document.createDocumentFragment();
  for (const node of nodesOf(children)) fragment.append(node);
  element.replaceChildren(fragment);
}

/** @template {HTMLElement | SVGElement} T @param {T} element @param {string[]} classes @param {(Child | Props)[]} parts */
function furnish(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const [first] = parts;
  const hasProps = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasProps ? /** @type {Props} */ (first) : {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") element.style.cssText = String(value);
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, (name.startsWith("data-") ? String : inert)(String(value)));
  }
  fill(element, /** @type {Child[]} */ (parts.slice(hasProps ? 1 : 0)));
  return element;
}

/** An element, as in `h("a.quiet", {href}, "text")`. @param {string} spec @param {...(Child | Props)} parts */
export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  return furnish(document.createElement(tag), classes, parts);
}

/** The same in SVG. @param {string} spec @param {...(Child | Props)} parts */
export function svg(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills `element` anew if `inputs` have changed, so that a selection survives events that are not
 * about it. The focus goes back to the element with the same `data-id`.
 * @param {Element} element @param {unknown} inputs @param {() => Child} draw
 */
export function redraw(element, inputs, draw) {
  const from = JSON.stringify(inputs);
  if (drawnFrom.get(element) === from) return;
  drawnFrom.set(element, from);
  const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-id");
  fill(element, draw());
  const again = focused && element.querySelector(`[data-id="${CSS.escape(focused)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}
