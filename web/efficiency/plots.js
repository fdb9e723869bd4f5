// Plots efficiency and power against throughput, with a curve for each machine.
import { element, hue } from "../dom.js";
import { drawAxes, shape } from "../plot/axes.js";
import { curveOf, levelText, machineLabel, ranking, readingText } from "./ranking.js";

/** @typedef {import("../plot/axes.js").Scale} PlotScale */

/** @param {string} title */
export function plotCard(title) {
  const keys = ranking.machines.map(({ name }) => element("span", "key", ...machineLabel(name)));
  const legend = element("div", "legend", ...(keys.length > 1 ? keys : []));
  return element("section", "card", element("div", "heading", element("h2", "", title), legend));
}

/**
 * @param {number} index of the machine
 * @param {"power" | "efficiency"} name
 * @param {PlotScale} x
 * @param {PlotScale} y
 */
function drawCurve(index, name, x, y) {
  const machine = ranking.machines[index];
  const curve = curveOf(machine, name);
  const path = (/** @type {"value" | "low" | "high"} */ key) =>
    curve.map(({ load, reading }) => [x(load), y(reading[key] ?? reading.value)]);
  const marks = curve.flatMap(({ step, load, reading }) => {
    const centre = { cx: x(load), cy: y(reading.value) };
    const tip = shape("title", {}, `${machine.name}, ${levelText(step)}: ${readingText(reading)}`);
    const mark = shape("circle", { ...centre, r: 3.5, class: step.reached ? "" : "short" }, tip);
    const isBest = name === "efficiency" && machine.levels.indexOf(step) === machine.best_level;
    return isBest ? [shape("circle", { ...centre, r: 8, class: "best" }), mark] : [mark];
  });
  return shape(
    "g",
    { style: `color: var(--${hue(index)})` },
    shape("polygon", { points: [...path("low"), ...path("high").reverse()] }),
    shape("polyline", { points: path("value") }),
    ...marks,
  );
}

/**
 * @param {HTMLElement} card
 * @param {"power" | "efficiency"} name
 * @param {number | null} chosenLoad
 */
export function drawPlot(card, name, chosenLoad) {
  const points = ranking.machines.flatMap((machine) => curveOf(machine, name));
  const widest = Math.max(1, ...points.map(({ load }) => load));
  const most = Math.max(0, ...points.map(({ reading }) => reading.high ?? reading.value));
  const across = { title: "throughput, against the original", unit: "%", most: widest };
  drawAxes(card, across, { unit: "", most }, (x, y) => {
    const curves = ranking.machines.map((_, index) => drawCurve(index, name, x, y));
    if (chosenLoad === null) return curves;
    const line = { x1: x(chosenLoad), x2: x(chosenLoad), y1: y(0), y2: y(most), class: "chosen" };
    return [shape("line", line), ...curves];
  });
}
