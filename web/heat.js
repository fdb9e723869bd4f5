// A heat map: a row for each CPU or core, and one block of rows for each recording.
import { button, element, swatch, hue, themed } from "./dom.js";
import { level } from "./format.js";
import { readingAt } from "./lines.js";
import { scopeOf } from "./model.js";
import { extremesIn, highestIn, pointsIn, statisticsIn } from "./points.js";

const SHADES = 64;

/** What a cell shows where it stands for several samples. */
let showsPeaks = false;

/**
 * dygraphs takes a label as HTML, and a key is the file's own text.
 * @param {Meter} meter
 */
function rowLabel(meter) {
  return scopeOf(meter)
    .replace(/^.*=/, "")
    .replace(/[^\p{L}\p{N} ._-]/gu, "?")
    .slice(-9);
}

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
function paintHeat({ context, area, span, y }, rows, [low, high]) {
  const width = Math.max(Math.round(area.w), 1);
  const pixelsPerSecond = width / (span[1] - span[0]);
  const ramp = rampPixels();
  const shades = new Uint8Array(width * rows.length);
  rows.forEach((meter, row) => {
    if (!meter) return;
    const { points, first, end } = pointsIn(meter, span, width / 2);
    const values = showsPeaks ? points.maxima : points.means;
    const start = span[0] - meter.recording.shift;
    for (let i = first; i < end; i++) {
      const left = Math.round((points.from[i] - start) * pixelsPerSecond);
      const right = Math.round((points.to[i] - start) * pixelsPerSecond);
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
 * On a machine that is nearly idle, a scale to 100% or to its one spike would leave the map blank.
 * @param {Meter[]} meters
 * @param {Span} span
 * @returns {Span}
 */
function heatScale(meters, span) {
  const [low, high] = extremesIn(meters, span);
  if (!meters[0].name.endsWith(".busy_pct")) return [low, high];
  const busiest = statisticsIn(highestIn(meters, span, "mean"), span).mean;
  return [0, [1, 2, 5, 10, 20, 50].find((top) => top >= Math.min(high, 2 * busiest)) ?? 100];
}

/**
 * @param {Meter[][]} blocks
 * @param {boolean} overlaid
 * @param {() => void} redraw
 * @returns {Figure}
 */
export function heatFigure(blocks, overlaid, redraw) {
  const meters = blocks.flat();
  const rowHeight = Math.min(Math.max(Math.floor(384 / meters.length), 1), 14);
  const spacer = Array(Math.ceil(6 / rowHeight)).fill(null);
  /** @type {(Meter | null)[]} */
  const rows = blocks.flatMap((block, i) => (i ? [...spacer, ...block] : block));
  const labelEvery = 2 ** Math.ceil(Math.log2((rowHeight < 14 ? 24 : 14) / rowHeight));
  const ticks = blocks.flatMap((block) =>
    block
      .filter((_, i) => i % labelEvery === 0 && (i === 0 || i + labelEvery / 2 <= block.length))
      .map((meter) => ({ v: rows.length - rows.indexOf(meter) - 0.5, label: rowLabel(meter) })),
  );

  const hasPeaks = meters.some(({ points, times }) => points.max || times.count > 500);
  const toggle = () => {
    const made = button("small", () => {
      showsPeaks = !showsPeaks;
      redraw();
    });
    made.append(showsPeaks ? "Peaks" : "Means");
    made.title = "A cell stands for several samples: show their mean, or their peak";
    made.hidden = !hasPeaks;
    return made;
  };

  let scale = [0, 0];
  return {
    height: rows.length * rowHeight + 28,
    axes(span) {
      scale = heatScale(meters, span);
      return [{ range: [0, rows.length], ticks }];
    },
    paint: (canvas) => paintHeat(canvas, rows, [scale[0], scale[1]]),
    legend(span, time, y) {
      const [low, end] = scale.map((value) => level(meters[0], value));
      const high = extremesIn(meters, span)[1] > 1.01 * scale[1] && scale[1] > 0 ? `≥ ${end}` : end;
      const meter = y === undefined ? null : rows[Math.floor(rows.length - y)];
      const pointed = meter && time !== undefined ? [meter] : [];
      const figure = showsPeaks || meters[0].unit === "C" ? "max" : "mean";
      const top = highestIn(meters, span, figure);
      const highest = `${scopeOf(top)}, ${level(top, statisticsIn(top, span)[figure])}`;
      return [
        toggle(),
        element(
          "span",
          "key",
          figure === "max" ? "highest" : "highest mean",
          element("b", "", highest),
        ),
        ...pointed.map((one) =>
          element("span", "key", scopeOf(one), element("b", "", readingAt(one, time ?? 0, span))),
        ),
        ...(overlaid ? blocks : []).map(([{ recording }], i) => {
          const place = blocks.length === 1 ? "" : i === 0 ? "top: " : "then ";
          return element("span", "key", swatch(hue(recording.index)), place + recording.name);
        }),
        element("span", "key", low, element("span", "ramp"), high),
      ];
    },
  };
}
