// Plots efficiency and power against the load level, and lists the levels.
import { byId, element, followTheme } from "../dom.js";
import { amount, tilde, valueAxis } from "../format.js";

/** @type {Sweep} */
const sweep = JSON.parse(byId("data").textContent ?? "");
const anyPower = sweep.levels.find((step) => step.power)?.power;
const mark = anyPower ? tilde(anyPower) : "";

/** @param {string} tag @param {object} attributes @param {(Node | string)[]} children */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * The SVG has no viewBox, so that its text keeps its size on a narrow screen.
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
  const across = valueAxis([0, Math.max(100, ...points.map((point) => point.percent))], "%").ticks;
  const up = valueAxis([0, Math.max(0, ...points.flatMap((point) => point.values))], "").ticks;
  const [left, right, top, bottom] = [52, card.clientWidth - 28, 18, 272];
  const x = (/** @type {number} */ v) => left + ((right - left) * v) / across[across.length - 1].v;
  const y = (/** @type {number} */ v) => bottom - ((bottom - top) * v) / up[up.length - 1].v;
  const path = (/** @type {number} */ i) => points.map((p) => [x(p.percent), y(p.values[i])]);

  const parts = [
    ...up.flatMap(({ v, label }) => [
      shape("line", { x1: left, x2: right, y1: y(v), y2: y(v) }),
      shape("text", { x: left - 8, y: y(v) + 4, "text-anchor": "end" }, label),
    ]),
    ...across.map(({ v, label }) =>
      shape("text", { x: x(v), y: bottom + 18, "text-anchor": "middle" }, label),
    ),
    shape("text", { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, "load level"),
    shape("polygon", { points: [...path(1), ...path(2).reverse()] }),
    shape("polyline", { points: path(0) }),
    ...points.map(({ percent, reached, values: [value] }) => {
      const circle = { cx: x(percent), cy: y(value), r: 4, class: reached ? "" : "short" };
      const tip = shape("title", {}, `${percent}%: ${mark}${amount(value, "")}`);
      return shape("circle", circle, tip);
    }),
  ];
  card.querySelector("svg")?.remove();
  card.append(shape("svg", { role: "img", "aria-label": card.textContent }, ...parts));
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
