// The recordings, placed on one time axis.

const NUMBERED_SCOPE = /^(package|die|l3cache|core|cpu|numa|gpu)\d+\./;
const KEYS = / \{(.*)\}$/; // of a table's series, as in "power.draw [W] {index=0}"

/** @type {Record<string, string>} */
const RATE_UNITS = { J: "W", "": "/s" };

/**
 * @param {string} name
 * @param {Reading} reading
 * @param {Recording} recording
 * @param {PackedTimes[]} times
 * @returns {Meter}
 */
function meterOf(name, reading, recording, times) {
  const { points, unit } = reading;
  const rateUnit = Object.keys(RATE_UNITS).includes(unit) ? RATE_UNITS[unit] : `${unit}/s`;
  return {
    ...reading,
    name,
    family: name.replace(NUMBERED_SCOPE, "$1*.").replace(KEYS, " {*}"),
    recording,
    shownUnit: reading.kind === "counter" ? rateUnit : unit,
    times: times[points.times],
    levels: [],
  };
}

/** @param {PageData} data @returns {Recording[]} */
export function recordingsOf(data) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const names = data.recordings.map(({ files, host }) => files[0] ?? host ?? "This machine");
  return data.recordings.map((stored, index) => {
    const isDuplicate = names.indexOf(names[index]) !== names.lastIndexOf(names[index]);
    const name = isDuplicate ? `${names[index]} (${index + 1})` : names[index];
    /** @type {Recording} */
    const recording = { ...stored, name, index, shift: 0, meters: new Map(), families: new Map() };
    for (const [key, reading] of Object.entries(stored.meters)) {
      const meter = meterOf(key, reading, recording, data.times);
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

/**
 * A file of one row has no course in time, and so no say in how the others are aligned.
 * @param {Recording[]} recordings
 */
function lasting(recordings) {
  const long = recordings.filter(({ rows }) => rows > 1);
  return long.length > 0 ? long : recordings;
}

/** @param {Recording[]} recordings */
export function areDated(recordings) {
  const all = lasting(recordings);
  return all.length > 1 && all.every((one) => one.origin_unix_s !== null);
}

/**
 * As a power meter's log and the machine's own are.
 * @param {Recording[]} recordings
 */
export function areSimultaneous(recordings) {
  const starts = lasting(recordings).map((one) => (one.origin_unix_s ?? NaN) + one.from_s);
  const ends = lasting(recordings).map((one) => (one.origin_unix_s ?? NaN) + one.to_s);
  return starts.length > 1 && Math.max(...starts) < Math.min(...ends);
}

/** @param {Recording[]} recordings @param {Layout} layout @returns {Model} */
export function align(recordings, { live, byClock, showsClock }) {
  const leading = lasting(recordings);
  const earliest = Math.min(...leading.map((one) => (one.origin_unix_s ?? 0) + one.from_s));
  const latest = Math.max(...leading.map((one) => (one.origin_unix_s ?? 0) + one.to_s));
  for (const recording of recordings) {
    const origin = recording.origin_unix_s ?? NaN;
    const isAmongThem = origin + recording.to_s >= earliest && origin + recording.from_s <= latest;
    if (live) recording.shift = origin;
    else if (byClock && isAmongThem) recording.shift = origin - earliest;
    else recording.shift = recordings.length > 1 ? -recording.from_s : 0;
  }
  const from = Math.min(...recordings.map((one) => one.from_s + one.shift));
  const to = Math.max(...recordings.map((one) => one.to_s + one.shift));

  const [{ origin_unix_s: start, shift }] = leading;
  const origin = start !== null && (byClock || leading.length === 1) ? start - shift : null;
  /** @type {Span} */
  const whole = [from, to > from ? to : from + 1];
  return { recordings, live, byClock, showsClock: showsClock && origin !== null, origin, whole };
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
 * cpu3, of cpu3.busy_pct; or the keys of a series.
 * @param {Meter} meter
 */
export function scopeOf(meter) {
  return KEYS.exec(meter.name)?.[1] ?? meter.name.split(".")[0];
}
