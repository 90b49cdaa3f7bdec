// Panning and zooming a sheet inside a frame.

/** Below this, a card's text cannot be read. */
const FAR = 0.42;
/** How much taller than wide a far sheet may be drawn, to fill the frame. */
const STRETCH = 3.5;
const MARGIN = { x: 28, y: 60 };

/** @param {HTMLElement} frame @param {HTMLElement} sheet */
export function camera(frame, sheet) {
  let [x, y, scale, upright] = [0, 0, 1, 1];
  let size = { width: 1, height: 1 };
  /** Until the reader moves it, the sheet is kept fitted to the frame. */
  let isFitted = true;

  const fittingHeight = () => (frame.clientHeight - 2 * MARGIN.y) / size.height;
  const fitting = () => Math.max(0.01, Math.min(1.15, (frame.clientWidth - 2 * MARGIN.x) / size.width, fittingHeight()));

  /** Puts the sheet's point `at` under the frame's point `to`. @param {Point} at @param {Point} to @param {number} wanted */
  function aim(at, to, wanted) {
    scale = Math.max(Math.min(fitting(), 0.5) * 0.8, Math.min(2, wanted));
    upright = Math.max(scale, Math.min(fittingHeight(), FAR, scale * STRETCH));
    const within = (/** @type {number} */ it, /** @type {number} */ long, /** @type {number} */ room) => Math.round(Math.max(80 - long, Math.min(room - 80, it)));
    [x, y] = [within(to.x - at.x * scale, size.width * scale, frame.clientWidth), within(to.y - at.y * upright, size.height * upright, frame.clientHeight)];
    sheet.style.transform = `translate(${x}px, ${y}px) scale(${scale}, ${upright})`;
    sheet.classList.toggle("far", scale < FAR);
    // Lines keep about their width on the screen. Coarse steps spare a restyle at each frame.
    sheet.style.setProperty("--hair", `${2 ** Math.max(0, Math.round(-Math.log2(upright)))}px`);
    isFitted = false;
  }
  const middle = () => ({ x: frame.clientWidth / 2, y: frame.clientHeight / 2 });
  const under = (/** @type {Point} */ it) => ({ x: (it.x - x) / scale, y: (it.y - y) / upright });
  const zoom = (/** @type {number} */ factor, about = middle()) => aim(under(about), about, scale * factor);
  const pan = (/** @type {number} */ dx, /** @type {number} */ dy) => aim({ x: 0, y: 0 }, { x: x + dx, y: y + dy }, scale);
  function fit(to = size) {
    size = to;
    aim({ x: size.width / 2, y: size.height / 2 }, middle(), fitting());
    isFitted = true;
  }

  frame.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { left, top } = frame.getBoundingClientRect();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return pan(-event.deltaX, 0);
    const step = Math.max(-0.3, Math.min(0.3, event.deltaY * (event.ctrlKey || event.deltaMode ? 0.02 : 0.002)));
    zoom(Math.exp(-step), { x: event.clientX - left, y: event.clientY - top });
  }, { passive: false });

  /** @type {Point | null} */
  let grip = null;
  frame.addEventListener("pointerdown", (event) => (grip = event.button ? null : { x: event.clientX, y: event.clientY }));
  frame.addEventListener("pointermove", (event) => {
    if (!grip || !event.buttons) return;
    const [dx, dy] = [event.clientX - grip.x, event.clientY - grip.y];
    // A click may wobble. Once the frame has the pointer, no card gets the click.
    if (!frame.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < 4) return;
    frame.setPointerCapture(event.pointerId);
    grip = { x: event.clientX, y: event.clientY };
    pan(dx, dy);
  });
  frame.addEventListener("pointerup", () => (grip = null));

  return {
    zoom,
    fit,
    /** Follows a change in the size of the frame or the sheet. */
    refit(to = size) {
      size = to;
      if (isFitted) fit();
    },
    /** Brings a part of the sheet into view, large enough to read. @param {Point} at @param {Point} reach */
    reveal(at, reach) {
      const [left, top] = [x + at.x * scale, y + at.y * upright];
      const isIn = left > 0 && top > 0 && left + reach.x * scale < frame.clientWidth && top + reach.y * scale < frame.clientHeight - 40;
      if (!isIn || scale < FAR) aim({ x: at.x + reach.x / 2, y: at.y + reach.y / 2 }, middle(), scale < FAR ? 0.85 : scale);
    },
  };
}
