// Plots efficiency and power against the load level, and lists the levels.
import { byId, element, followTheme } from "../dom.js";
import { amount, tilde } from "../format.js";
import { drawAxes, shape } from "../plot/axes.js";

/** @type {Sweep} */
const sweep = JSON.parse(byId("data").textContent ?? "");
const anyPower = sweep.levels.find((step) => step.power)?.power;
const mark = anyPower ? tilde(anyPower) : "";

/**
 * @param {HTMLElement} card
 * @param {"power" | "energy"} key
 * @param {(value: number) => number} convert
 */
function drawPlot(card, key, convert) {
  const points = sweep.levels.flatMap((step) => {
    const reading = step[key];
    if (!reading || !Number.isFinite(convert(reading.value))) return [];
    const { value, low = value, high = value } = reading;
    return [{ ...step, values: [value, low, high].map(convert) }];
  });
  points.sort((a, b) => a.percent - b.percent);
  const highest = Math.max(100, ...points.map((point) => point.percent));
  const load = { title: "load level", unit: "%", most: highest };
  const most = Math.max(0, ...points.flatMap((point) => point.values));
  drawAxes(card, load, { unit: "", most }, (x, y) => {
    const path = (/** @type {number} */ i) => points.map((p) => [x(p.percent), y(p.values[i])]);
    return [
      shape("polygon", { points: [...path(1), ...path(2).reverse()] }),
      shape("polyline", { points: path(0) }),
      ...points.map(({ percent, reached, values: [value] }) => {
        const circle = { cx: x(percent), cy: y(value), r: 4, class: reached ? "" : "short" };
        const tip = shape("title", {}, `${percent}%: ${mark}${amount(value, "")}`);
        return shape("circle", circle, tip);
      }),
    ];
  });
}

/** @param {SweepLevel} step */
function levelRow({ percent, power, rate, energy, powerError, reached }) {
  const cells = [
    `${percent}%`,
    power ? tilde(power) + amount(power.value, "W") : "–",
    amount(rate ?? NaN, ""),
    energy ? tilde(energy) + amount(energy.value, "J") : "–",
    ((powerError ?? 0) > 0 ? "+" : "") + amount(powerError ?? NaN, "%"),
  ].map((text) => element("td", "", text.replace(" ", "\u00a0")));
  const target = reached ? element("td", "", "reached") : element("td", "short", "not reached");
  return element("tr", "", ...cells, target);
}

const unit = sweep.workUnit;
const headings = [
  "Level", "Power", `Work per second (${unit})`, `Energy per ${unit}`, "Power error", "Target",
];
const cards = [`Efficiency: ${mark}${unit} per joule`, `Power: ${mark}watts`].map((title) =>
  element("section", "card", element("div", "heading", element("h2", "", title))),
);

function drawPlots() {
  drawPlot(cards[0], "energy", (joules) => 1 / joules);
  drawPlot(cards[1], "power", (watts) => watts);
}

document.title = "Prony: efficiency";
byId("title").append(`${sweep.profile} on ${sweep.machine}`);
byId("facts").append(
  mark
    ? "No sensor measures energy here. These figures are a model's estimates, and the bands are " +
        "their ranges."
    : `Energy measured by ${anyPower?.source ?? "nothing"}.`,
);
for (const text of sweep.warnings) byId("warnings").append(element("p", "notice", text));
byId("plots").append(...cards);
byId("levels").append(
  element("tr", "", ...headings.map((text) => element("th", "", text))),
  ...sweep.levels.map(levelRow),
);
followTheme();
addEventListener("resize", drawPlots);
drawPlots();
