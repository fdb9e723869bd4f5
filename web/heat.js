// A heat map: a row for each CPU or core, and one block of rows for each recording.
import { button, element, swatch, hue, themed } from "./dom.js";
import { level } from "./format.js";
import { readingAt } from "./lines.js";
import { extremesIn, pointsIn, reachOf, scopeOf } from "./model.js";

const SHADES = 64;

/** What a cell shows where it stands for several samples. */
let showsPeaks = false;

/** The theme's ramp, as pixels. */
function rampPixels() {
  const context = /** @type {CanvasRenderingContext2D} */ (element("canvas", "").getContext("2d"));
  const gradient = context.createLinearGradient(0, 0, SHADES, 0);
  const stops = themed("ramp").split(",");
  stops.forEach((stop, i) => gradient.addColorStop(i / (stops.length - 1), stop.trim()));
  context.fillStyle = gradient;
  context.fillRect(0, 0, SHADES, 1);
  return new Uint32Array(context.getImageData(0, 0, SHADES, 1).data.buffer);
}

/**
 * Where several cells fall on one pixel, the highest is shown.
 * @param {Canvas} canvas
 * @param {(Meter | null)[]} rows
 * @param {Span} scale
 */
function paintHeat({ context, area, span, x, y }, rows, [low, high]) {
  const width = Math.max(Math.round(area.w), 1);
  const ramp = rampPixels();
  const shades = new Uint8Array(width * rows.length);
  rows.forEach((meter, row) => {
    if (!meter) return;
    const values = showsPeaks ? meter.maxima : meter.means;
    const [first, end] = pointsIn(meter, span);
    for (let i = first; i < end; i++) {
      const [left, right] = reachOf(meter, i).map((time) => Math.round(x(time) - area.x));
      const share = Math.min(Math.max((values[i] - low) / (high - low || 1), 0), 1);
      const shade = 1 + Math.round(share * (SHADES - 1));
      const stop = Math.min(Math.max(right, left + 1), width);
      for (let at = row * width + Math.max(left, 0); at < row * width + stop; at++)
        shades[at] = Math.max(shades[at], shade);
    }
  });

  const pixels = Uint32Array.from(shades, (shade) => (shade ? ramp[shade - 1] : 0));
  const image = Object.assign(element("canvas", ""), { width, height: rows.length });
  const data = new ImageData(new Uint8ClampedArray(pixels.buffer), width);
  image.getContext("2d")?.putImageData(data, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(image, area.x, y(rows.length), width, y(0) - y(rows.length));
}

/**
 * @param {Meter[][]} blocks
 * @param {boolean} overlaid
 * @param {() => void} redraw
 * @returns {Figure}
 */
export function heatFigure(blocks, overlaid, redraw) {
  const meters = blocks.flat();
  const rowHeight = Math.min(Math.max(Math.floor(256 / meters.length), 1), 14);
  const spacer = Array(Math.ceil(6 / rowHeight)).fill(null);
  /** @type {(Meter | null)[]} */
  const rows = blocks.flatMap((block, i) => (i ? [...spacer, ...block] : block));
  const labelEvery = 2 ** Math.ceil(Math.log2((rowHeight < 14 ? 24 : 14) / rowHeight));
  const ticks = blocks.flatMap((block) =>
    block
      .filter((_, i) => i % labelEvery === 0 && (i === 0 || i + labelEvery / 2 <= block.length))
      .map((meter) => ({ v: rows.length - rows.indexOf(meter) - 0.5, label: scopeOf(meter) })),
  );

  const toggle = button("small", () => {
    showsPeaks = !showsPeaks;
    redraw();
  });
  toggle.title = "A cell stands for several samples: show their mean, or their peak";
  toggle.hidden = meters.every((meter) => meter.maxima === meter.means);

  let scale = [0, 0];
  return {
    height: rows.length * rowHeight + 28,
    axes(span) {
      scale = meters[0].name.endsWith(".busy_pct") ? [0, 100] : extremesIn(meters, span);
      return [{ range: [0, rows.length], ticks }];
    },
    paint: (canvas) => paintHeat(canvas, rows, [scale[0], scale[1]]),
    legend(_, time, y) {
      const [low, high] = scale.map((value) => level(meters[0], value));
      const meter = y === undefined ? null : rows[Math.floor(rows.length - y)];
      const pointed = meter && time !== undefined ? [meter] : [];
      toggle.textContent = showsPeaks ? "Peaks" : "Means";
      return [
        ...pointed.map((one) =>
          element("span", "key", scopeOf(one), element("b", "", readingAt(one, time ?? 0))),
        ),
        ...(overlaid ? blocks : []).map(([{ recording }], i) => {
          const place = blocks.length === 1 ? "" : i === 0 ? "top: " : "then ";
          return element("span", "key", swatch(hue(recording.index)), place + recording.name);
        }),
        element("span", "key", low, element("span", "ramp"), high),
        toggle,
      ];
    },
  };
}
