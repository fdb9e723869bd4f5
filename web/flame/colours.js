// The two ways to colour the frames. Each returns the keys of its legend.
import { element, swatch } from "../dom.js";
import { baseName } from "./labels.js";

const OBJECT_COLOURS = ["orange", "blue", "green", "red", "teal"];
const MIN_CHANGE = 0.02; // of the largest, below which a frame stays grey

/** @param {string} colour @param {string} name */
function legendKey(colour, name) {
  return element("span", "key", swatch(colour, "area"), name);
}

/**
 * The programs and libraries with the most time get a colour each.
 * @param {Amounts[]} sums
 */
export function colourByObject(sums) {
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const { routine, self } of sums)
    if (routine.object) times.set(routine.object, (times.get(routine.object) ?? 0) + self[0]);
  const objects = [...times].sort((a, b) => b[1] - a[1]).map(([object]) => object);
  for (const { routine } of sums)
    if (routine.object) routine.colour = OBJECT_COLOURS[objects.indexOf(routine.object)] ?? "brown";

  return objects.slice(0, OBJECT_COLOURS.length + 1).map((object, i) => {
    const colour = OBJECT_COLOURS[i];
    return colour ? legendKey(colour, baseName(object)) : legendKey("brown", "others");
  });
}

/**
 * The further a function's self time is from the baseline's, the stronger its colour is.
 * @param {Amounts[]} sums
 */
export function colourByChange(sums) {
  const largest = sums.reduce((most, { routine }) => Math.max(most, Math.abs(routine.addedS)), 0);
  for (const { routine } of sums) {
    const change = Math.abs(routine.addedS) / largest;
    if (change >= MIN_CHANGE) routine.colour = routine.addedS > 0 ? "red" : "blue";
    routine.shade = 0.5 + 1.5 * (change || 0);
  }
  return [legendKey("red", "more self time than in the baseline"), legendKey("blue", "less")];
}
