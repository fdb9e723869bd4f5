// Amounts and times as text, and the round ones that an axis shows.

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P"];
const UNPREFIXED = PREFIXES.indexOf("");

/** @type {Map<string, [base: string, factor: number]>} */
const SCALABLE = new Map([
  ["MHz", ["Hz", 1e6]],
  ["ns", ["s", 1e-9]],
  ["s", ["s", 1]],
  ["W", ["W", 1]],
  ["J", ["J", 1]],
  ["Wh", ["Wh", 1]],
  ["g", ["g", 1]],
]);

/** @param {number} value @param {number} digits */
function rounded(value, digits) {
  const size = Math.abs(Number(value.toPrecision(digits))); // 99.99 has the decimals of 100
  const decimals = value ? digits - 1 - Math.floor(Math.log10(size)) : 0;
  if (decimals > 8 || decimals < -8) return value.toExponential(digits - 1);
  return value.toFixed(Math.max(decimals, 0));
}

/**
 * @param {number} value
 * @param {string} unit
 * @param {number} size what chooses the prefix
 * @returns {[number, string]}
 */
function scaled(value, unit, size) {
  const known = SCALABLE.get(unit);
  if (!known && !["", "/s", "B", "B/s"].includes(unit)) return [value, unit === "C" ? "°C" : unit];
  const [base, factor] = known ?? [unit, 1];
  const thousands = Math.floor(Math.log10(Math.abs(size) * factor || factor) / 3);
  const lowest = base === "s" ? -UNPREFIXED : 0;
  const highest = base === "s" ? 0 : PREFIXES.length - UNPREFIXED - 1;
  const power = Math.min(Math.max(thousands, lowest), highest);
  return [(value * factor) / 1000 ** power, PREFIXES[UNPREFIXED + power] + base];
}

/**
 * The number and its unit, apart.
 * @param {number} value
 * @param {string} unit
 */
export function amountParts(value, unit) {
  const [number, suffix] = scaled(value, unit, value);
  const isTiny = unit === "%" && Math.abs(number) < 1;
  return [isTiny ? String(Number(number.toFixed(2))) : rounded(number, 3), suffix];
}

/** @param {number} value @param {string} unit */
export function amount(value, unit) {
  return Number.isFinite(value)
    ? amountParts(value, unit).join(" ").replace(" %", "%").trim()
    : "–";
}

/**
 * What stands before an estimate's figures.
 * @param {{quality: string}} meter
 */
export function tilde(meter) {
  return meter.quality === "estimated" ? "~" : "";
}

/**
 * A level or rate of this meter.
 * @param {Meter} meter
 * @param {number} value
 */
export function level(meter, value) {
  return (Number.isFinite(value) ? tilde(meter) : "") + amount(value, meter.shownUnit);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return amount(seconds, "s");
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(minutes / 60);
  if (hours === 0) return `${minutes} min ${whole % 60} s`;
  return hours < 48
    ? `${hours} h ${minutes % 60} min`
    : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * In the reader's time zone.
 * @param {number} unixSeconds
 */
export function dateText(unixSeconds) {
  const date = new Date(1000 * unixSeconds);
  const zone = date.toLocaleString("en", { timeZoneName: "short" }).split(" ").pop();
  return `${date.toLocaleString("sv")} ${zone}`; // Swedish dates are those of ISO 8601
}

/**
 * From the axis to the reader's local time, where the axis shows that; else 0.
 * @param {Model} model
 * @param {number} time
 */
function clockShift({ showsClock, origin }, time) {
  if (!showsClock || origin === null) return 0;
  return origin - 60 * new Date(1000 * (origin + time)).getTimezoneOffset();
}

/**
 * A place on the time axis.
 * @param {Model} model
 * @param {number} time
 * @param {number} step
 */
export function timeText(model, time, step) {
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-6), 0), 9);
  if (!model.showsClock && Math.abs(model.whole[1]) < 600) return `${time.toFixed(decimals)} s`;

  const exact = Number((time + clockShift(model, time)).toFixed(decimals));
  if (model.showsClock && exact % 86400 === 0)
    return new Date(1000 * exact).toISOString().slice(0, 10);
  const size = model.showsClock ? exact % 86400 : Math.abs(exact);
  const minutes = String(Math.floor(size / 60) % 60).padStart(2, "0");
  const seconds = (size % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${exact < 0 ? "-" : ""}${Math.floor(size / 3600)}:${minutes}:${seconds}`;
}

/** @param {number} minStep @param {number[]} [mantissas] */
function roundStep(minStep, mantissas = [1, 2, 5]) {
  const power = 10 ** Math.floor(Math.log10(minStep));
  return power * (mantissas.find((mantissa) => mantissa * power >= minStep * (1 - 1e-9)) ?? 10);
}

/** @param {Model} model @param {Span} span @param {number} pixels */
export function timeTicks(model, [from, to], pixels) {
  const minStep = (to - from) / Math.max(pixels / 110, 2);
  const steps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  let step = roundStep(minStep);
  if (minStep > 10)
    step = steps.find((one) => one >= minStep) ?? 86400 * roundStep(minStep / 86400);
  const phase = clockShift(model, from) % step;
  const first = Math.ceil((from + phase) / step);
  const length = Math.floor((to + phase) / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step - phase || 0).map((v) => ({
    v,
    label: timeText(model, v, step),
  }));
}

const BANDS = 4; // of every axis, so that the left one and the right one share their grid

/**
 * Round steps that cover these values.
 * @param {Span} span
 * @param {string} unit
 * @returns {Axis}
 */
export function valueAxis([low, high], unit) {
  let step = 0;
  let start = 0;
  let minStep = Math.max(high - low, Math.abs(high) / 50) / BANDS || 1 / BANDS;
  do {
    step = roundStep(minStep, [1, 1.5, 2, 2.5, 3, 4, 5]);
    start = Math.floor(low / step) * step;
    minStep = step * 1.01;
  } while (start + BANDS * step < high - step * 1e-6);

  // dygraphs takes a label as HTML, so only a unit that is plainly text may be part of one.
  const shown = /^[\w%/]{1,5}$/.test(unit) ? unit : "";
  const size = Math.max(Math.abs(start), Math.abs(start + BANDS * step));
  const ticks = Array.from({ length: BANDS + 1 }, (_, i) => {
    const v = start + i * step;
    const [number, suffix] = scaled(v, shown, size);
    return { v, label: `${Number(number.toPrecision(4))} ${suffix}`.replace(" %", "%") };
  });
  return { range: [start - 0.1 * step, start + (BANDS + 0.25) * step], ticks };
}
