// Zooming and panning a chart with a mouse, fingers or the keyboard.

const MIN_DRAG_PIXELS = 6;

/**
 * @typedef {object} Zoomable
 * @property {HTMLElement} plot
 * @property {() => Span} span
 * @property {(clientX: number) => number} shareAt from 0 to 1, across the time axis
 * @property {(shares: Span | null) => void} highlight
 * @property {(span: Span | null) => void} zoom
 * @property {(share?: number, clientY?: number) => void} pointTo
 */

/** @param {Span} span @param {number} factor */
export function widened([from, to], factor) {
  const margin = ((factor - 1) * (to - from)) / 2;
  return /** @type {Span} */ ([from - margin, to + margin]);
}

/** @param {Span} span @param {number} share of its width */
export function shifted([from, to], share) {
  return /** @type {Span} */ ([from + share * (to - from), to + share * (to - from)]);
}

/**
 * A drag selects a stretch, a drag with Shift pans, and two fingers pinch and pan. A finger that
 * moves up or down scrolls the page, and the browser then cancels its pointer.
 * @param {Zoomable} chart
 */
export function followPointers(chart) {
  const { plot } = chart;
  /** @type {Map<number, {start: number, now: number}>} */
  const pointers = new Map();
  let span = chart.span(); // when the gesture began
  let mode = "select";
  const timeAt = (/** @type {number} */ x) => span[0] + chart.shareAt(x) * (span[1] - span[0]);

  const move = () => {
    const [first, second] = pointers.values();
    if (second) {
      const apart = Math.max(Math.abs(second.now - first.now), MIN_DRAG_PIXELS);
      const width = ((span[1] - span[0]) * Math.abs(second.start - first.start)) / apart;
      const middle = timeAt((first.start + second.start) / 2);
      const from = middle - width * chart.shareAt((first.now + second.now) / 2);
      chart.zoom([from, from + width]);
    } else if (mode === "pan") {
      chart.zoom(shifted(span, chart.shareAt(first.start) - chart.shareAt(first.now)));
    } else if (mode === "select") {
      const [left, right] = [first.start, first.now].sort((a, b) => a - b);
      chart.highlight([chart.shareAt(left), chart.shareAt(right)]);
    }
  };

  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    plot.setPointerCapture(event.pointerId);
    for (const pointer of pointers.values()) pointer.start = pointer.now;
    pointers.set(event.pointerId, { start: event.clientX, now: event.clientX });
    span = chart.span();
    mode = pointers.size > 1 ? "pinch" : event.shiftKey ? "pan" : "select";
    chart.highlight(null);
    chart.pointTo(chart.shareAt(event.clientX), event.clientY);
  });
  plot.addEventListener("pointermove", (event) => {
    const pointer = pointers.get(event.pointerId);
    if (pointer) {
      pointer.now = event.clientX;
      move();
    }
    chart.pointTo(chart.shareAt(event.clientX), event.clientY);
  });
  plot.addEventListener("pointerup", (event) => {
    const { start, now } = pointers.get(event.pointerId) ?? { start: 0, now: 0 };
    pointers.delete(event.pointerId);
    chart.highlight(null);
    if (Math.abs(now - start) < MIN_DRAG_PIXELS) return;
    if (event.pointerType === "touch") chart.pointTo();
    const [from, to] = [timeAt(Math.min(start, now)), timeAt(Math.max(start, now))];
    if (mode === "select") chart.zoom([Math.max(from, span[0]), Math.min(to, span[1])]);
  });
  plot.addEventListener("pointercancel", (event) => {
    pointers.delete(event.pointerId);
    chart.highlight(null);
    chart.pointTo();
  });
  plot.addEventListener(
    "pointerleave",
    (event) => event.pointerType === "touch" || chart.pointTo(),
  );
  plot.addEventListener("dblclick", () => chart.zoom(null));
}

/** @param {Zoomable} chart */
export function followKeys(chart) {
  let cursor = 0.5;
  const moveCursor = (/** @type {number} */ step) =>
    chart.pointTo((cursor = Math.min(Math.max(cursor + step, 0), 1)));
  const zoomIn = () => {
    // Around the cursor, which then is in the middle.
    chart.zoom(widened(shifted(chart.span(), cursor - 0.5), 0.5));
    cursor = 0.5;
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    "+": zoomIn,
    "=": zoomIn,
    "-": () => chart.zoom(widened(chart.span(), 2)),
    ArrowLeft: () => chart.zoom(shifted(chart.span(), -0.25)),
    ArrowRight: () => chart.zoom(shifted(chart.span(), 0.25)),
    ",": () => moveCursor(-0.02),
    ".": () => moveCursor(0.02),
    0: () => chart.zoom(null),
    Escape: () => chart.zoom(null),
  };
  chart.plot.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
  chart.plot.addEventListener("blur", () => chart.pointTo());
}
