// A meter's points at several resolutions, and its figures over a stretch of time.
import { unpackPoints } from "./unpack.js";

const MERGED = 4; // points of one level in each point of the next
const POINTS_PER_PIXEL = 4;

/**
 * The next level. A point never spans a break, unless that is narrower than the point.
 * @param {Points} fine
 * @returns {Points}
 */
function coarsen(fine) {
  const count = fine.at.length;
  const width = (MERGED * (fine.to[count - 1] - fine.from[0])) / count;
  const wide = new Set(fine.breaks.filter((i) => fine.from[i] - fine.to[i - 1] > width));
  /** @type {number[]} */
  const starts = [];
  for (let i = 0, last = -MERGED; i < count; i++)
    if (i - last === MERGED || wide.has(i)) starts.push((last = i));

  const [from, to, at, weights] = [0, 0, 0, 0].map(() => new Float64Array(starts.length));
  const [means, minima, maxima] = [0, 0, 0].map(() => new Float32Array(starts.length));
  starts.forEach((first, j) => {
    const end = starts[j + 1] ?? count;
    let [sum, low, high] = [0, Infinity, -Infinity];
    for (let i = first; i < end; i++) {
      sum += fine.means[i] * fine.weights[i];
      weights[j] += fine.weights[i];
      low = Math.min(low, fine.minima[i]);
      high = Math.max(high, fine.maxima[i]);
    }
    from[j] = fine.from[first];
    to[j] = fine.to[end - 1];
    at[j] = (from[j] + to[j]) / 2;
    means[j] = weights[j] > 0 ? sum / weights[j] : fine.means[first];
    minima[j] = low;
    maxima[j] = high;
  });
  const breaks = starts.flatMap((first, j) => (wide.has(first) ? [j] : []));
  return { from, to, at, means, minima, maxima, weights, breaks };
}

/**
 * Level 0 is all that the page holds. Each is made when it is first needed.
 * @param {Meter} meter
 * @returns {Points}
 */
export function pointsOf(meter, level = 0) {
  if (!meter.levels[level])
    meter.levels[level] =
      level === 0 ? unpackPoints(meter.points, meter.times) : coarsen(pointsOf(meter, level - 1));
  return meter.levels[level];
}

/** @param {Float64Array} times @param {number} time */
function firstAfter(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The finest points that so many pixels can show of a span, with one more on each side.
 * @param {Meter} meter
 * @param {Span} span
 * @param {number} pixels
 */
export function pointsIn(meter, span, pixels) {
  const [from, to] = span.map((time) => time - meter.recording.shift);
  for (let level = 0; ; level++) {
    const points = pointsOf(meter, level);
    const first = Math.max(firstAfter(points.at, from) - 1, 0);
    const end = Math.min(firstAfter(points.at, to) + 1, points.at.length);
    if (end - first <= POINTS_PER_PIXEL * Math.max(pixels, 100)) return { points, first, end };
  }
}

/**
 * The point at a place on the axis, or -1 in a gap. A lone sample reaches as far as `slack`.
 * @param {Meter} meter
 * @param {number} place
 * @param {number} slack
 */
export function pointAt(meter, place, slack) {
  const { from, to } = pointsOf(meter);
  const time = place - meter.recording.shift;
  const next = firstAfter(to, time);
  if (next < to.length && from[next] <= time) return next;
  if (next > 0 && time - to[next - 1] <= slack) return next - 1;
  return next < to.length && from[next] - time <= slack ? next : -1;
}

/**
 * A point that lies partly in the span counts for that part.
 * @param {Meter} meter
 * @param {Span} span
 * @returns {Statistics}
 */
function addUp(meter, span) {
  const { from, to, means, minima, maxima, weights } = pointsOf(meter);
  const [start, end] = span.map((time) => time - meter.recording.shift);
  let [sum, weight, covered, min, max, count] = [0, 0, 0, Infinity, -Infinity, 0];
  for (let i = firstAfter(to, start - 1e-12); i < to.length && from[i] <= end; i++) {
    const length = to[i] - from[i];
    const overlap = Math.min(to[i], end) - Math.max(from[i], start);
    if (length > 0 && overlap <= 1e-6 * length) continue;
    const part = length > 0 ? (weights[i] * overlap) / length : 1e-18;
    sum += means[i] * part;
    weight += part;
    covered += overlap;
    min = Math.min(min, minima[i]);
    max = Math.max(max, maxima[i]);
    count++;
  }
  // The parts of the two points at the ends are unknown, and may be 1% of a short stretch.
  const isRough = meter.points.reduced && count < 200 && max > min;
  return { mean: sum / weight, min, max, total: count ? sum : NaN, weight, covered, isRough };
}

/**
 * Over the whole recording, these are the figures of `prony view --json`.
 * @param {Meter} meter
 * @param {Span} span
 * @returns {Statistics}
 */
export function statisticsIn(meter, span) {
  const { from_s, to_s, shift } = meter.recording;
  if (span[0] <= from_s + shift && span[1] >= to_s + shift) {
    const { mean, min, max, covered_s: covered } = meter;
    const total = meter.kind === "counter" ? meter.value : mean * covered;
    return { mean, min, max, total, weight: covered, covered, isRough: false };
  }
  const key = `${span} ${shift}`;
  if (meter.latest?.key !== key) meter.latest = { key, statistics: addUp(meter, span) };
  return meter.latest.statistics;
}

/** @param {Meter[]} meters @param {Span} span @returns {Span} */
export function extremesIn(meters, span) {
  const all = meters.map((meter) => statisticsIn(meter, span));
  return [
    all.reduce((low, { min }) => Math.min(low, min), Infinity),
    all.reduce((high, { max }) => Math.max(high, max), -Infinity),
  ];
}

/**
 * The meter with the highest figure; the mean decides a tie.
 * @param {Meter[]} meters
 * @param {Span} span
 * @param {"mean" | "max"} figure
 */
export function highestIn(meters, span, figure) {
  return meters.reduce((best, meter) => {
    const [ours, theirs] = [meter, best].map((one) => statisticsIn(one, span));
    const lead = ours[figure] - theirs[figure] || ours.mean - theirs.mean;
    return lead > 0 || Number.isNaN(theirs.mean) ? meter : best;
  });
}
