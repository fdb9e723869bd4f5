// A figure of lines. Each is drawn at its meter's own times, within the band of its extremes.
import { element, swatch, themed } from "./dom.js";
import { level, valueAxis } from "./format.js";
import { extremesIn, pointAt, pointsIn, pointsOf, statisticsIn } from "./points.js";

/** Levels that are never near zero, where an axis from zero would flatten every change. */
const FLOATING_UNITS = ["MHz", "C", "ns", "V"];

/** @param {Canvas} canvas @param {Line} line */
function paintLine({ context, area: { w }, span, x, y }, { meter, colour, dash, area, right }) {
  const { points, first: start, end: stop } = pointsIn(meter, span, w);
  const { from, to, at, means, minima, maxima } = points;
  const { shift, format } = meter.recording;
  const starts = [start, ...points.breaks.filter((i) => i > start && i < stop)];

  // A rate or a mean holds over its interval, so where that is wide enough it is drawn as a step.
  const isMean = meter.kind === "counter" || meter.points.reduced || format !== "csv";
  const [lefts, rights] = isMean && stop - start < w / 3 ? [from, to] : [at, at];
  /** @param {Path2D} path @param {number} i @param {number} value @param {Float64Array[]} ends */
  const trace = (path, i, value, ends = [lefts, rights]) => {
    path.lineTo(x(ends[0][i] + shift), y(value, right));
    if (lefts !== rights) path.lineTo(x(ends[1][i] + shift), y(value, right));
  };

  context.fillStyle = context.strokeStyle = themed(colour);
  context.lineJoin = "round";
  for (const [first, end] of starts.map((one, i) => [one, starts[i + 1] ?? stop])) {
    const mean = new Path2D();
    const band = new Path2D();
    for (let i = first; i < end; i++) trace(mean, i, means[i]);
    if (minima !== means) {
      for (let i = first; i < end; i++) trace(band, i, maxima[i]);
      for (let i = end - 1; i >= first; i--) trace(band, i, minima[i], [rights, lefts]);
    }

    context.globalAlpha = 0.13;
    context.fill(band);
    if (area) {
      const under = new Path2D(mean);
      under.lineTo(x(rights[end - 1] + shift), y(0, right));
      under.lineTo(x(lefts[first] + shift), y(0, right));
      context.fill(under);
    }
    // A spike is narrower than a pixel, and only an outline shows it.
    context.globalAlpha = area ? 0.3 : 0.45;
    context.lineWidth = 1;
    context.setLineDash([]);
    context.stroke(band);

    context.globalAlpha = area ? 0.75 : 1;
    context.lineWidth = area ? 1 : 1.5;
    context.setLineDash(dash ?? []);
    context.stroke(mean);
    if (end - first === 1) {
      context.beginPath();
      context.arc(x(at[first] + shift), y(means[first], right), 2, 0, 2 * Math.PI);
      context.fill();
    }
  }
}

/** @param {Canvas} canvas @param {Rule} rule */
function paintRule({ context, area, y }, { value, colour }) {
  context.strokeStyle = themed(colour);
  context.lineWidth = 1;
  context.setLineDash([5, 4]);
  context.beginPath();
  context.moveTo(area.x, Math.round(y(value)) + 0.5);
  context.lineTo(area.x + area.w, Math.round(y(value)) + 0.5);
  context.stroke();
}

/** @param {Line[]} lines @param {number[]} marks values that must show @param {Span} span */
function axisFor(lines, marks, span) {
  const meters = lines.map((line) => line.meter);
  const unit = meters[0].shownUnit;
  const values = [...extremesIn(meters, span), ...marks].filter((value) => Number.isFinite(value));
  if (!FLOATING_UNITS.includes(unit) || values.length === 0) values.push(0);
  if (meters.some((meter) => /\.(busy|\w+_contention)_pct$/.test(meter.name))) values.push(100);
  const high = Math.max(...values);
  return valueAxis(
    [Math.min(...values), unit === "%" && high < 101 ? Math.min(high, 100) : high],
    unit,
  );
}

/** @param {Meter} meter @param {number} time @param {Span} span */
export function readingAt(meter, time, span) {
  const i = pointAt(meter, time, (span[1] - span[0]) / 200);
  const { minima, means, maxima } = pointsOf(meter);
  const [min, mean, max] = [minima, means, maxima].map((values) => level(meter, values[i]));
  const unit = mean.replace(/^[~\d.-]+/, "");
  const bare = (/** @type {string} */ text) => text.replace(unit, "");
  return min === max ? mean : `${mean} (${bare(min)} to ${bare(max)})`;
}

/** @param {Line[]} lines @param {Rule[]} [rules] @returns {Figure} */
export function linesFigure(lines, rules = []) {
  const sides = [lines.filter((line) => !line.right), lines.filter((line) => line.right)];
  const { recording } = lines[0].meter;
  const marks = rules.flatMap(({ value }) => [0.98 * value, 1.02 * value]);
  return {
    height: 150,
    shaded: lines.every(({ meter }) => meter.recording === recording) ? recording : undefined,
    axes: (span) =>
      sides.flatMap((side, i) => (side.length ? [axisFor(side, i ? [] : marks, span)] : [])),
    paint(canvas) {
      for (const rule of rules) paintRule(canvas, rule);
      for (const line of lines.filter((one) => one.area)) paintLine(canvas, line);
      for (const line of lines.filter((one) => !one.area).reverse()) paintLine(canvas, line);
    },
    legend: (span, time) => [
      ...(time === undefined ? [element("span", "key aside", "mean")] : []),
      ...lines.map(({ meter, label, colour, dash, area }) => {
        const { mean, isRough } = statisticsIn(meter, span);
        const text =
          time === undefined
            ? (isRough ? "≈" : "") + level(meter, mean)
            : readingAt(meter, time, span);
        const mark = swatch(colour, area ? "area" : dash?.length ? "dashed" : "line");
        const key = element("span", "key", mark, label, element("b", "", text));
        key.title = `${meter.name}: ${meter.quality}, from ${meter.source}`;
        return key;
      }),
      ...rules.map(({ label, colour }) => element("span", "key", swatch(colour, "dashed"), label)),
    ],
  };
}
