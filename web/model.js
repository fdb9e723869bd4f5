// The recordings, decoded and placed on one time axis.

const NUMBERED_SCOPE = /^(package|die|l3cache|core|cpu|numa)\d+\./;

/** @type {Record<string, string>} */
const RATE_UNITS = { J: "W", "": "/s" };

/** @param {string} base64 */
function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

/**
 * @param {string} name
 * @param {Reading} reading
 * @param {Recording} recording
 * @param {Float64Array[]} clocks
 * @returns {Meter}
 */
function meterOf(name, reading, recording, clocks) {
  const { points, unit } = reading;
  const means = new Float32Array(bytesOf(points.mean));
  const rateUnit = Object.keys(RATE_UNITS).includes(unit) ? RATE_UNITS[unit] : `${unit}/s`;
  return {
    ...reading,
    name,
    family: name.replace(NUMBERED_SCOPE, "$1*."),
    recording,
    shownUnit: reading.kind === "counter" ? rateUnit : unit,
    times: clocks[points.clock],
    means,
    minima: points.min ? new Float32Array(bytesOf(points.min)) : means,
    maxima: points.max ? new Float32Array(bytesOf(points.max)) : means,
    breaks: new Set(points.breaks),
  };
}

/** @param {PageData} data @returns {Recording[]} */
export function recordingsOf(data) {
  const clocks = data.clocks.map((text) => new Float64Array(bytesOf(text)));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const names = data.recordings.map(({ files, host }) => files[0] ?? host ?? "This machine");
  return data.recordings.map((stored, index) => {
    const isDuplicate = names.indexOf(names[index]) !== names.lastIndexOf(names[index]);
    const name = isDuplicate ? `${names[index]} (${index + 1})` : names[index];
    /** @type {Recording} */
    const recording = { ...stored, name, index, shift: 0, meters: new Map(), families: new Map() };
    for (const [key, reading] of Object.entries(stored.meters)) {
      const meter = meterOf(key, reading, recording, clocks);
      const family = recording.families.get(meter.family) ?? [];
      family.push(meter);
      recording.meters.set(key, meter);
      recording.families.set(meter.family, family);
    }
    for (const family of recording.families.values())
      family.sort((a, b) => compare(a.name, b.name));
    return recording;
  });
}

/** @param {Recording[]} recordings */
export function areDated(recordings) {
  return recordings.length > 1 && recordings.every((one) => one.origin_unix_s !== null);
}

/**
 * As a power meter's log and the machine's own are.
 * @param {Recording[]} recordings
 */
export function areSimultaneous(recordings) {
  const starts = recordings.map((one) => (one.origin_unix_s ?? NaN) + one.from_s);
  const ends = recordings.map((one) => (one.origin_unix_s ?? NaN) + one.to_s);
  return recordings.length > 1 && Math.max(...starts) < Math.min(...ends);
}

/**
 * @param {Recording[]} recordings
 * @param {boolean} live
 * @param {boolean} byClock
 * @returns {Model}
 */
export function align(recordings, live, byClock) {
  const earliest = Math.min(...recordings.map((one) => (one.origin_unix_s ?? 0) + one.from_s));
  for (const recording of recordings) {
    const origin = recording.origin_unix_s ?? 0;
    if (live) recording.shift = origin;
    else if (byClock) recording.shift = origin - earliest;
    else recording.shift = recordings.length > 1 ? -recording.from_s : 0;
  }
  const from = Math.min(...recordings.map((one) => one.from_s + one.shift));
  const to = Math.max(...recordings.map((one) => one.to_s + one.shift));
  return { recordings, live, byClock, whole: [from, to > from ? to : from + 1] };
}

/**
 * The first point at or after a place on the axis.
 * @param {Meter} meter
 * @param {number} time
 */
function indexFrom({ times, recording }, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] + recording.shift < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The points in a span, and one more on each side.
 * @param {Meter} meter
 * @param {Span} span
 */
export function pointsIn(meter, [from, to]) {
  const end = Math.min(indexFrom(meter, to) + 1, meter.times.length);
  return [Math.max(indexFrom(meter, from) - 1, 0), end];
}

/**
 * The time that a point stands for: halfway to its neighbours.
 * @param {Meter} meter
 * @param {number} i
 */
export function reachOf({ times, breaks, recording }, i) {
  const before = i > 0 && !breaks.has(i) ? times[i] - times[i - 1] : NaN;
  const after = i + 1 < times.length && !breaks.has(i + 1) ? times[i + 1] - times[i] : NaN;
  const alone = (recording.to_s - recording.from_s) / 100 || 1;
  const time = times[i] + recording.shift;
  return [time - (before || after || alone) / 2, time + (after || before || alone) / 2];
}

/**
 * The point at a place on the axis, or -1 in a gap.
 * @param {Meter} meter
 * @param {number} time
 */
export function pointAt(meter, time) {
  const next = indexFrom(meter, time);
  if (next > 0 && time <= reachOf(meter, next - 1)[1]) return next - 1;
  return next < meter.times.length && time >= reachOf(meter, next)[0] ? next : -1;
}

/** @param {Meter} meter @param {Span} span */
export function meanIn(meter, [from, to]) {
  const [first, end] = [indexFrom(meter, from), indexFrom(meter, to + 1e-6)];
  if (end - first === meter.times.length) return meter.mean;
  return meter.means.subarray(first, end).reduce((sum, mean) => sum + mean, 0) / (end - first);
}

/** @param {Meter[]} meters @param {Span} span @returns {Span} */
export function extremesIn(meters, span) {
  let [low, high] = [Infinity, -Infinity];
  for (const meter of meters) {
    const [first, end] = pointsIn(meter, span);
    for (let i = first; i < end; i++) {
      low = Math.min(low, meter.minima[i]);
      high = Math.max(high, meter.maxima[i]);
    }
  }
  return [low, high];
}

/**
 * The first of these meters or families that it has.
 * @param {Recording} recording
 * @param {string[]} names
 */
export function firstOf(recording, ...names) {
  return names.map((name) => recording.families.get(name)).find(Boolean) ?? [];
}

/**
 * cpu3, of cpu3.busy_pct.
 * @param {Meter} meter
 */
export function scopeOf(meter) {
  return meter.name.split(".")[0];
}
