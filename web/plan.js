// Which charts a page has, and which meters are in each.
import { lanesFigure } from "./disturbed.js";
import { hue } from "./dom.js";
import { amount } from "./format.js";
import { heatFigure } from "./heat.js";
import { linesFigure } from "./lines.js";
import { firstOf, scopeOf } from "./model.js";
import { powersOf } from "./power.js";

const MAX_LINES = 4; // of one family; more make a heat map
const MAX_DEFAULT_CHARTS = 8; // charts of meters that no standard chart knows
const DASHES = [[], [6, 3], [2, 3], [9, 3, 2, 3]];

/** @param {Meter} meter @param {string} label */
function labelFor(meter, label) {
  return meter.family === meter.name ? label : `${scopeOf(meter)} ${label}`.trim();
}

/**
 * @param {Recording} recording
 * @param {string[]} names by preference
 * @param {Omit<Line, "meter">} look
 * @returns {Line[]}
 */
function linesNamed(recording, names, look) {
  const meters = firstOf(recording, ...names);
  return (meters.length > MAX_LINES ? [] : meters).map((meter, i) => ({
    ...look,
    meter,
    label: labelFor(meter, look.label),
    dash: DASHES[i],
  }));
}

/** @typedef {(recording: Recording) => Line[]} Chooser */

/** @type {Chooser} */
function clockLines(recording) {
  const names = ["system.clock_mhz", "cpu*.clock_mhz"];
  return linesNamed(recording, names, { label: "clock", colour: "violet" });
}

/** @type {Chooser} */
function thermalLines(recording) {
  const sensors = ["system.temp_c", "package*.temp_c", "system.core_temp_c"];
  const busy = { label: "busy", colour: "blue", area: true };
  return [
    ...linesNamed(recording, sensors, { label: "temperature", colour: "red" }),
    ...linesNamed(recording, ["system.busy_pct", "cpu*.busy_pct"], busy),
    ...linesNamed(recording, ["system.steal_pct"], { label: "steal", colour: "brown" }).filter(
      ({ meter }) => meter.max > 0,
    ),
  ];
}

/** @type {Chooser} */
function powerLines(recording) {
  return powersOf(recording).map((part, i) => ({ ...part, colour: hue(i + 1) }));
}

/** @type {Chooser} */
function gpuPowerLines(recording) {
  // A counter that rises in steps has a jagged rate, so the GPUs' own readings come first.
  const each = firstOf(recording, "gpu*.power_w", "gpu*.energy_j");
  const names = ["system.accelerator_power_w", "system.accelerator_energy_j"];
  const total = linesNamed(recording, names, { label: "all GPUs", colour: hue(0) });
  const lines = each.map((meter, i) => ({ meter, label: scopeOf(meter), colour: hue(i + 1) }));
  return each.length === 1 ? lines : [...total, ...(each.length > MAX_LINES ? [] : lines)];
}

/** @type {Chooser} */
function latencyLines(recording) {
  const contention = { label: "contention", colour: "grey", area: true };
  const neighbour = { label: "added by one process", colour: "red" };
  return [
    ...linesNamed(recording, ["system.mem_latency_ns"], { label: "latency", colour: "teal" }),
    ...linesNamed(recording, ["system.mem_contention_pct"], contention),
    ...linesNamed(recording, ["system.mem_neighbour_pct"], neighbour).filter(
      ({ meter }) => meter.max > 0,
    ),
  ];
}

/** @type {Chooser} */
function contentionLines(recording) {
  const cores = ["system.core_contention_pct", "cpu*.core_contention_pct"];
  return [
    ...linesNamed(recording, cores, { label: "core shared", colour: "orange" }),
    ...linesNamed(recording, ["system.cache_contention_pct"], { label: "cache", colour: "blue" }),
  ];
}

/** @type {Chooser} */
function trafficLines(recording) {
  const ways = ["read", "write"].flatMap((way, i) => {
    const names = [`system.mem_${way}_bytes`, `package*.mem_${way}_bytes`];
    return linesNamed(recording, names, { label: way, colour: i ? "orange" : "teal" });
  });
  const both = ["system.mem_bytes", "package*.mem_bytes"];
  return ways.length > 0 ? ways : linesNamed(recording, both, { label: "all", colour: "teal" });
}

/**
 * A second unit gets the right axis. Where recordings are overlaid, colour tells the recording.
 * @param {Recording[]} recordings
 * @param {Chooser} choose
 * @returns {Line[]}
 */
function overlay(recordings, choose) {
  const lines = recordings.flatMap((recording) => {
    const own = choose(recording);
    if (recordings.length === 1) return own;
    return own.map((line, i) => ({
      ...line,
      label: own.length > 1 ? `${recording.name}: ${line.label}` : recording.name,
      colour: hue(recording.index),
      dash: line.area ? [] : DASHES[i % DASHES.length],
    }));
  });
  const left = (lines.find((line) => line.meter.unit !== "%") ?? lines[0])?.meter.shownUnit;
  return lines.map((line) => ({ ...line, right: line.meter.shownUnit !== left }));
}

/** @param {Recording[]} recordings @returns {Rule[]} */
function baseRules(recordings) {
  const bases = [...new Set(recordings.flatMap((one) => one.base_mhz ?? []))];
  return bases.map((value) => ({
    value,
    label: `base ${amount(value, "MHz")}`,
    colour: bases.length > 1 ? hue(recordings.findIndex((one) => one.base_mhz === value)) : "muted",
  }));
}

/**
 * The figure of one meter or of a family, in every recording that has it.
 * @param {Recording[]} recordings
 * @param {string} name
 * @param {() => void} redraw
 */
function figureOf(recordings, name, redraw) {
  /** @param {Recording} one */
  const metersIn = (one) => one.families.get(name) ?? [one.meters.get(name) ?? []].flat();
  const blocks = recordings.map(metersIn).filter((block) => block.length > 0);
  if (blocks.length === 0) return null;
  if (blocks.some((block) => block.length > MAX_LINES))
    return heatFigure(blocks, recordings.length > 1, redraw);
  return linesFigure(
    overlay(recordings, (one) =>
      metersIn(one).map((meter, i) => ({
        meter,
        label: labelFor(meter, "") || "value",
        colour: hue(i),
      })),
    ),
  );
}

/** @param {Recording} recording */
function isImported({ format }) {
  return format === "csv" || format === "perf";
}

/**
 * An application's meters, and another program's columns.
 * @param {Recording} recording
 */
function nonstandardMeters(recording) {
  const powers = powersOf(recording).map(({ meter }) => meter.family);
  return [...recording.families.keys()].filter(
    (name) => (isImported(recording) || name.startsWith("app.")) && !powers.includes(name),
  );
}

/**
 * @param {Recording[]} recordings
 * @param {() => void} redraw
 * @returns {Plan[]}
 */
export function standardPlans(recordings, redraw) {
  /** @type {Plan[]} */
  const plans = [];
  /** @param {string} title @param {Line[]} lines @param {Rule[]} [rules] */
  const add = (title, lines, rules) =>
    lines.length && plans.push({ title, figure: linesFigure(lines, rules) });

  if (recordings.some((one) => one.disturbed.length > 0))
    plans.push({ title: "Disturbances", figure: lanesFigure(recordings) });
  add("Clock", overlay(recordings, clockLines), baseRules(recordings));
  const thermal = overlay(recordings, thermalLines);
  const hasHeat = thermal.some(({ meter }) => meter.unit === "C");
  const hasLoad = thermal.some(({ meter }) => meter.unit === "%");
  add(hasHeat ? `Temperature${hasLoad ? " and utilisation" : ""}` : "Utilisation", thermal);
  add(
    "Power",
    overlay(recordings, (one) => powerLines(one).slice(0, recordings.length > 1 ? 1 : 8)),
  );
  add("GPU power", overlay(recordings, gpuPowerLines));
  add("Core and cache contention", overlay(recordings, contentionLines));
  add("Memory latency", overlay(recordings, latencyLines));
  add("Memory traffic", overlay(recordings, trafficLines));

  for (const [title, name] of [
    ["Utilisation by CPU", "cpu*.busy_pct"],
    ["Clock by CPU", "cpu*.clock_mhz"],
    ["Core contention by CPU", "cpu*.core_contention_pct"],
    ["Temperature by core", "core*.temp_c"],
  ]) {
    // A few lines for each of several recordings would be a tangle.
    const fewest = recordings.length > 1 ? MAX_LINES : 1;
    const tells = recordings.some((one) => firstOf(one, name).length > fewest);
    const figure = tells && figureOf(recordings, name, redraw);
    if (figure) plans.push({ title, figure });
  }
  for (const [title, name] of [
    ["GPU utilisation", "gpu*.busy_pct"],
    ["GPU clock", "gpu*.clock_mhz"],
    ["GPU temperature", "gpu*.temp_c"],
  ]) {
    const figure = figureOf(recordings, name, redraw);
    if (figure) plans.push({ title, figure });
  }
  return plans;
}

/**
 * What is charted before the reader chooses.
 * @param {Recording[]} recordings
 */
export function firstChoices(recordings) {
  // Beside a machine's recording, a power meter's volts and amperes would be clutter.
  const isCompanion = (/** @type {Recording} */ one) =>
    one.format === "csv" && powersOf(one).length > 0 && !recordings.every(isImported);
  const names =
    standardPlans(recordings, () => {}).length === 0
      ? recordings.flatMap((one) => [...one.families.keys()])
      : recordings.filter((one) => !isCompanion(one)).flatMap(nonstandardMeters);
  return [...new Set(names)].slice(0, MAX_DEFAULT_CHARTS);
}

/**
 * @param {Recording[]} recordings
 * @param {Set<string>} choices
 * @param {() => void} redraw
 * @returns {Plan[]}
 */
export function chosenPlans(recordings, choices, redraw) {
  return [...choices].flatMap((choice) => {
    const figure = figureOf(recordings, choice, redraw);
    return figure ? [{ title: choice, figure, choice }] : [];
  });
}
