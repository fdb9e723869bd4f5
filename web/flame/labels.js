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

/** @param {Routine} routine */
export function hottestLine({ file, line }) {
  return file && line ? `${file}:${line}` : file;
}

/** @param {number} seconds */
export function formatTime(seconds) {
  return seconds ? amount(seconds, "s") : "0";
}

/** @param {Routine} routine */
export function formatAdded({ addedS }) {
  const sign = ["−", "", "+"][Math.sign(addedS) + 1];
  return sign + formatTime(Math.abs(addedS));
}
