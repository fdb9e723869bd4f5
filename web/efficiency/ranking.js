// The page's data, and what every part of the page reads from it.
import { byId, hue, swatch } from "../dom.js";
import { amount, tilde } from "../format.js";

/** @type {Ranking} */
export const ranking = JSON.parse(byId("data").textContent ?? "");

/**
 * @template {string} Name
 * @param {Readings<Name>} owner
 * @param {Name} name
 * @returns {RankedReading | undefined}
 */
export function readingOf(owner, name) {
  return owner[name] ?? owner[`${name}_estimate`];
}

/** @param {RankedReading | undefined} reading */
export function readingText(reading) {
  if (!reading) return "–";
  return tilde(reading) + amount(reading.value, reading.unit).replace(" ", "\u00a0");
}

/** @param {number | null} percent */
export function loadText(percent) {
  return percent === 0 ? "0%" : amount(percent ?? NaN, "%");
}

/**
 * As the user gave it.
 * @param {MachineLevel} step
 */
export function levelText(step) {
  return `${step.of_maximum_pct ?? step.level_pct}%`;
}

/**
 * Its colour and its name.
 * @param {string} name
 */
export function machineLabel(name) {
  return [swatch(hue(ranking.machines.findIndex((machine) => machine.name === name))), name];
}

/**
 * The levels that have this reading, by rising load.
 * @param {RankedMachine} machine
 * @param {"power" | "efficiency"} name
 */
export function curveOf(machine, name) {
  const points = machine.levels.flatMap((step) => {
    const reading = readingOf(step, name);
    return reading && step.load_pct !== null ? [{ step, load: step.load_pct, reading }] : [];
  });
  return points.sort((a, b) => a.load - b.load);
}
