// Shows each machine's score and levels, and with several, which is the most efficient.
import { byId, element, followTheme } from "../dom.js";
import { amount, amountParts, counted, tilde } from "../format.js";
import { drawPlot, plotCard } from "./plots.js";
import { levelText, loadText, machineLabel, ranking, readingOf, readingText } from "./ranking.js";
import { showWinners } from "./winners.js";

/** @param {RankedMachine} machine */
function scoreFigure(machine) {
  const score = readingOf(machine, "score");
  if (!score) return element("p", "figure", "No score");
  const [number, unit] = amountParts(score.value, score.unit);
  const figure = element("p", "figure", tilde(score) + number, element("small", "", unit));
  if (machine.name === ranking.best_score) figure.append(element("small", "good", " best score"));
  return figure;
}

/** @param {RankedMachine} machine */
function scoreTile(machine) {
  const { levels, cpus, best_level: bestIndex, max_throughput_pct: maximum } = machine;
  const score = readingOf(machine, "score");
  const best = bestIndex === null ? null : levels[bestIndex];
  const range = score?.low && `: ${amount(score.low, "")} to ${amount(score.high ?? NaN, "")}`;
  const lines = [
    score && `Work per joule over ${counted(levels.length, "level")}${range ?? ""}`,
    best &&
      `Best level: ${levelText(best)}${maximum === null ? "" : " of its maximum"}, ` +
        `at ${readingText(readingOf(best, "efficiency"))}`,
    maximum !== null && `Maximum throughput: ${loadText(maximum)}`,
  ];
  return element(
    "section",
    "card tile",
    element("h2", "", ...machineLabel(machine.name)),
    element("p", "remark", machine.model_name + (cpus ? `, ${counted(cpus, "CPU")}` : "")),
    scoreFigure(machine),
    ...lines.flatMap((text) => (text ? [element("p", "", text)] : [])),
  );
}

/** @param {MachineLevel} step @param {boolean} isBest */
function levelRow(step, isBest) {
  const cells = [
    levelText(step),
    loadText(step.throughput_pct),
    readingText(readingOf(step, "power")),
    readingText(readingOf(step, "efficiency")),
  ].map((text) => element("td", "", text));
  const error = step.power_error_pct;
  const notes = [
    isBest && "best",
    step.disturbed && "disturbed",
    !step.reached && "not reached",
    error !== null && `power error ${error > 0 ? "+" : ""}${amount(error, "%")}`,
  ];
  const style = step.disturbed || !step.reached ? "short" : "remark";
  const note = element("td", style, notes.filter(Boolean).join(", "));
  return element("tr", isBest ? "best" : "", ...cells, note);
}

/** @param {RankedMachine} machine */
function levelTable({ name, levels, best_level: best }) {
  const headings = ["Level", "Throughput", "Power", "Work per joule", "Notes"];
  const table = element(
    "table",
    "",
    element("tr", "", ...headings.map((text) => element("th", "", text))),
    ...levels.map((step, index) => levelRow(step, index === best)),
  );
  const heading = element("div", "heading", element("h2", "", ...machineLabel(name)));
  return element("section", "card scroll", heading, table);
}

function describeMeters() {
  const powers = ranking.machines.flatMap(({ levels }) =>
    levels.flatMap((step) => readingOf(step, "power") ?? []),
  );
  if (powers.some(tilde))
    return "Figures with ~ are a model's estimates, and the bands are their ranges.";
  const sources = [...new Set(powers.map(({ source }) => source))];
  return sources.length ? `Energy measured by ${sources.join(" and ")}.` : "";
}

const [efficiencyCard, powerCard] = ["Work per joule, in ms/J", "Power, in watts"].map(plotCard);

/** @type {number | null} */
let markedLoad = null;

function drawPlots() {
  drawPlot(efficiencyCard, "efficiency", markedLoad);
  drawPlot(powerCard, "power", markedLoad);
}

const { machines } = ranking;
const place = machines.length > 1 ? counted(machines.length, "machine") : machines[0].name;
document.title = "Prony: efficiency";
byId("title").append(`${ranking.profile ?? "A replay"} on ${place}`);
byId("facts").append(
  "The original at full load has a throughput of 100%, and does 1,000 ms of work per second. ",
  describeMeters(),
);
byId("scores").append(...machines.map(scoreTile));
for (const { name, levels } of machines) {
  const count = levels.filter((step) => step.disturbed).length;
  const text = `${name} was disturbed at ${counted(count, "level")}: see the warnings below.`;
  if (count > 0) byId("cautions").append(element("p", "notice", text));
}
byId("plots").append(efficiencyCard, powerCard);
byId("machines").append(...machines.map(levelTable));

// Where machines could not be compared, the first warning says why.
const warnings = ranking.warnings.map((text) => element("p", "notice", text));
byId("warnings").append(...warnings);
if (machines.length > 1 && ranking.ranges.length === 0) byId("cautions").append(warnings[0]);

followTheme();
addEventListener("resize", drawPlots);
drawPlots();
if (ranking.ranges.length > 0)
  showWinners((load) => {
    markedLoad = load;
    drawPlots();
  });
