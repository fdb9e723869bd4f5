// A figure of lines. Each is drawn at its meter's own times, within the band of its extremes.
import { element, swatch, themed } from "./dom.js";
import { level, valueAxis } from "./format.js";
import { extremesIn, meanIn, pointAt, pointsIn } from "./model.js";

/** Levels that are never near zero, where an axis from zero would flatten every change. */
const FLOATING_UNITS = ["MHz", "C", "ns", "V"];

/**
 * The unbroken runs of points, as first and end.
 * @param {Meter} meter
 * @param {Span} span
 */
function runsIn(meter, span) {
  const [first, end] = pointsIn(meter, span);
  const starts = [first, ...[...meter.breaks].filter((i) => i > first && i < end)];
  return starts.map((start, i) => [start, starts[i + 1] ?? end]);
}

/** @param {Canvas} canvas @param {Line} line */
function paintLine({ context, span, x, y }, { meter, colour, dash, area, right }) {
  const xOf = (/** @type {number} */ i) => x(meter.times[i] + meter.recording.shift);
  context.fillStyle = context.strokeStyle = themed(colour);
  context.lineJoin = "round";
  for (const [first, end] of runsIn(meter, span)) {
    const mean = new Path2D();
    const band = new Path2D();
    for (let i = first; i < end; i++) mean.lineTo(xOf(i), y(meter.means[i], right));
    if (meter.minima !== meter.means) {
      for (let i = first; i < end; i++) band.lineTo(xOf(i), y(meter.maxima[i], right));
      for (let i = end - 1; i >= first; i--) band.lineTo(xOf(i), y(meter.minima[i], right));
    }

    context.globalAlpha = 0.13;
    context.fill(band);
    if (area) {
      const under = new Path2D(mean);
      under.lineTo(xOf(end - 1), y(0, right));
      under.lineTo(xOf(first), y(0, right));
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
      context.arc(xOf(first), y(meter.means[first], right), 2, 0, 2 * Math.PI);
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
  const values = [...extremesIn(meters, span), ...marks];
  if (!FLOATING_UNITS.includes(unit)) values.push(0);
  if (meters.some((meter) => /\.(busy|\w+_contention)_pct$/.test(meter.name))) values.push(100);
  const high = Math.max(...values);
  return valueAxis(
    [Math.min(...values), unit === "%" && high < 101 ? Math.min(high, 100) : high],
    unit,
  );
}

/** @param {Meter} meter @param {number} time */
export function readingAt(meter, time) {
  const i = pointAt(meter, time);
  const [min, mean, max] = [meter.minima, meter.means, meter.maxima].map((values) =>
    level(meter, values[i]),
  );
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
        const text =
          time === undefined ? level(meter, meanIn(meter, span)) : readingAt(meter, time);
        const mark = swatch(colour, area ? "area" : dash?.length ? "dashed" : "line");
        const key = element("span", "key", mark, label, element("b", "", text));
        key.title = `${meter.name}: ${meter.quality}, from ${meter.source}`;
        return key;
      }),
      ...rules.map(({ label, colour }) => element("span", "key", swatch(colour, "dashed"), label)),
    ],
  };
}
