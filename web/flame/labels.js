// Formats weights and source locations.
import { amount } from "../format.js";

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Weight} weight @param {number} value */
export function formatWeight(weight, value) {
  return value ? weight.mark + amount(value, weight.unit) : "0";
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  return whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "–";
}

/**
 * The source file, with the line at which most time passed.
 * @param {Amounts} amounts
 */
export function hottestLine({ routine, lines }) {
  const [hottest] = [...lines].sort((a, b) => b[1] - a[1]);
  return routine.file && hottest ? `${routine.file}:${hottest[0]}` : routine.file;
}
