// The main figures of the stretch that is shown. tools/chart/summary.c has chosen their meters.
import { amount, duration, level, tilde } from "./format.js";
import { scopeOf } from "./model.js";
import { highestIn, statisticsIn } from "./points.js";

const TITLES = new Map(
  Object.entries({
    busy_pct: "Busy",
    clock_mhz: "Clock",
    peak_temp_c: "Peak temperature",
    peak_core_temp_c: "Hottest core",
    power_w: "Power",
    energy_j: "Energy",
    accelerator_energy_j: "GPU energy",
    carbon_estimate_g: "Carbon",
    mem_latency_ns: "Memory latency",
  }),
);

const JOULES_PER_WH = 3600;

/** @param {number[]} values */
function sumOf(values) {
  return values.reduce((sum, value) => sum + value, 0);
}

/** @param {SummaryFigure["rule"]} rule @param {Statistics[]} all */
function applyRule(rule, all) {
  const known = all.filter(({ mean }) => !Number.isNaN(mean));
  if (known.length === 0) return NaN;
  if (rule === "peak") return Math.max(...known.map(({ max }) => max));
  if (rule === "sum") return sumOf(known.map(({ mean }) => mean));
  if (rule === "integral") return sumOf(known.map(({ total }) => total));
  const weights = known.map(({ weight }) => weight || 1e-18);
  return sumOf(known.map(({ mean }, i) => mean * weights[i])) / sumOf(weights);
}

/** @param {SummaryFigure["rule"]} rule @param {Meter[]} meters */
function currentValue(rule, meters) {
  const values = meters.flatMap(({ current }) => current ?? []);
  if (values.length === 0) return NaN;
  if (rule === "peak") return Math.max(...values);
  return sumOf(values) / (rule === "mean" ? values.length : 1);
}

/**
 * The range of a figure that has estimates among its meters. Each counts by its share of the span.
 * @param {Meter[]} meters
 * @param {Statistics[]} statistics
 * @param {number} value
 * @param {string} unit
 */
function rangeText(meters, statistics, value, unit) {
  if (!meters.some((meter) => meter.high && meter.value) || !Number.isFinite(value)) return "";
  const shares = statistics.map(({ total }) => total || 1e-18);
  const ends = /** @type {const} */ (["low", "high"]).map((end) => {
    const parts = meters.map((one, i) => shares[i] * ((one[end] ?? one.value) / one.value || 1));
    return amount((value * sumOf(parts)) / sumOf(shares), unit);
  });
  return ends.join(" to ");
}

/** @param {Meter} meter @param {number} value @param {string} unit */
function wattHoursText(meter, value, unit) {
  const isLarge = unit === "J" && value >= JOULES_PER_WH;
  return isLarge ? tilde(meter) + amount(value / JOULES_PER_WH, "Wh") : "";
}

/** @param {Recording} recording @param {Span} span */
export function lengthIn({ from_s, to_s, shift }, [from, to]) {
  return Math.max(Math.min(to, to_s + shift) - Math.max(from, from_s + shift), 0);
}

/**
 * @param {string} key
 * @param {SummaryFigure} figure
 * @param {Meter[]} meters
 * @param {Span} span
 * @param {number} value
 */
function remarkOn(key, { rule }, meters, span, value) {
  const [meter] = meters;
  const { mean, max, covered } = statisticsIn(meter, span);
  const base = meter.recording.base_mhz;
  if (rule === "peak") return `mean ${level(meter, mean)}`;
  if (rule === "integral") {
    const isWhole = covered > 0.99 * lengthIn(meter.recording, span);
    return isWhole ? `in ${duration(covered)}` : `samples cover ${duration(covered)}`;
  }
  if (key === "clock_mhz" && base && value)
    return `mean, ${Math.round((100 * value) / base)}% of base`;
  return meters.length > 1 ? "mean" : `mean; peak ${level(meter, max)}`;
}

/** @param {Meter[]} meters @param {string} label */
function sourceText(meters, label) {
  const names = new Set(meters.map((one) => (meters.length > 2 ? one.family : one.name)));
  return (label && label !== "system" ? `${label}: ` : "") + [...names].join(" + ");
}

/**
 * @param {Recording} recording
 * @param {string} key
 * @param {SummaryFigure} figure
 * @param {Span} span
 * @param {boolean} showsCurrent
 * @returns {Headline}
 */
function headlineOf(recording, key, figure, span, showsCurrent) {
  const { rule, unit, label, factor } = figure;
  const all = figure.meters.flatMap((name) => recording.meters.get(name) ?? []);
  const isCurrent = showsCurrent && rule !== "integral";
  const hottest = isCurrent
    ? all.reduce((a, b) => ((b.current ?? -Infinity) > (a.current ?? -Infinity) ? b : a))
    : highestIn(all, span, "max");
  const meters = rule === "peak" ? [hottest] : all;
  const statistics = meters.map((meter) => statisticsIn(meter, span));
  const length = lengthIn(recording, span);
  const isWhole = length >= recording.to_s - recording.from_s && rule !== "peak";
  const isExact = isWhole && Number.isFinite(figure.value);
  const overall = isExact ? figure.value : applyRule(rule, statistics) * (factor ?? 1);

  const [meter] = meters;
  const value = isCurrent ? currentValue(rule, meters) : overall;
  const past = `${rule === "peak" ? "peak" : "mean"} of the last ${duration(length)}`;
  const remark = isCurrent
    ? `${past}: ${level(meter, overall)}`
    : remarkOn(key, figure, meters, span, value);
  const range = rangeText(meters, statistics, value, unit);
  const title = TITLES.get(key) ?? key;
  return {
    title: isCurrent ? `${title.replace("Peak t", "T")} now` : title,
    meter: factor === undefined ? meter : { ...meter, quality: "estimated" },
    value,
    unit,
    isRough: statistics.some(({ isRough }) => isRough),
    subject: key === "peak_core_temp_c" ? scopeOf(meter) : "",
    remarks: [range, wattHoursText(meter, value, unit), remark].filter(Boolean),
    source: factor === undefined ? sourceText(meters, label) : label,
  };
}

/**
 * A recording with none of the usual meters shows the means of its first few.
 * @param {Recording} recording
 * @param {Span} span
 * @param {boolean} showsCurrent
 */
export function headlinesOf(recording, span, showsCurrent) {
  const figures = Object.entries(recording.summary);
  if (figures.length === 0)
    for (const { name, mean, shownUnit } of [...recording.meters.values()].slice(0, 5))
      figures.push([
        name,
        { value: mean, unit: shownUnit, rule: "mean", label: "", meters: [name] },
      ]);
  return figures.map(([key, figure]) => headlineOf(recording, key, figure, span, showsCurrent));
}
