// Plots measured and estimated power against the load and against time, and lists the errors.
import { byId, element, followTheme, swatch } from "../dom.js";
import { amount, counted } from "../format.js";
import { drawAxes, shape } from "../plot/axes.js";

/** @type {ModelCheck} */
const check = JSON.parse(byId("data").textContent ?? "");
const [TIME, BUSY, MEASURED, ESTIMATE, LOW, HIGH] = [0, 1, 2, 3, 4, 5];

/** @param {number[]} columns */
function largest(...columns) {
  return Math.max(...check.points.flatMap((point) => columns.map((column) => point[column])));
}

const powerAxis = { unit: "W", most: largest(MEASURED, HIGH) };

/** @param {HTMLElement} card */
function drawAgainstLoad(card) {
  drawAxes(card, { title: "busy time", unit: "%", most: 100 }, powerAxis, (x, y) =>
    [MEASURED, ESTIMATE].map((column) =>
      shape(
        "g",
        { class: column === MEASURED ? "measured" : "" },
        ...check.points.map((p) => shape("circle", { cx: x(p[BUSY]), cy: y(p[column]), r: 2 })),
      ),
    ),
  );
}

/** @param {HTMLElement} card */
function drawAgainstTime(card) {
  const timeAxis = { title: "seconds measured", unit: "", most: largest(TIME) };
  drawAxes(card, timeAxis, powerAxis, (x, y) => {
    const path = (/** @type {number} */ i) => check.points.map((p) => [x(p[TIME]), y(p[i])]);
    return [
      shape("polygon", { points: [...path(LOW), ...path(HIGH).reverse()] }),
      shape("polyline", { points: path(MEASURED), class: "measured" }),
      shape("polyline", { points: path(ESTIMATE) }),
    ];
  });
}

/** @param {"th" | "td"} tag @param {string[]} texts */
function row(tag, texts) {
  return element("tr", "", ...texts.map((text) => element(tag, "", text)));
}

/** @param {CheckedFile} file */
function fileRow(file) {
  const figures = [
    amount(file.power_w, "W"),
    `~${amount(file.power_estimate_w, "W")}`,
    (file.bias_pct > 0 ? "+" : "") + amount(file.bias_pct, "%"),
    amount(file.mean_error_pct, "%"),
    amount(file.in_range_pct, "%"),
  ].map((text) => text.replace(" ", "\u00a0"));
  return row("td", [file.file, file.model_name, file.meter, ...figures]);
}

const [loadCard, timeCard] = ["Power against load", "Power over time"].map((title) =>
  element("section", "card", element("div", "heading", element("h2", "", title))),
);

function drawPlots() {
  drawAgainstLoad(loadCard);
  drawAgainstTime(timeCard);
}

document.title = "Prony: power model";
byId("title").append(`Measured power and ${check.model}`);
byId("facts").append(
  `Over ${counted(check.samples, "sample")}, the mean error is ` +
    `${amount(check.mean_error_pct, "%")}, and ${amount(check.in_range_pct, "%")} of the ` +
    "measurements are within the estimate's range.",
);
byId("key").append(swatch("orange"), "measured", swatch("blue"), "estimated, with its range");
byId("plots").append(loadCard, timeCard);
byId("files").append(
  row("th", ["File", "Processor", "Meter", "Measured", "Model", "Bias", "Mean error", "In range"]),
  ...check.files.map(fileRow),
);
byId("warnings").append(...check.warnings.map((text) => element("p", "notice", text)));
followTheme();
addEventListener("resize", drawPlots);
drawPlots();
