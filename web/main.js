// The page's state, and what changes it.
import { Chart } from "./chart.js";
import { reductionNotices } from "./detail.js";
import { byId, followTheme, patch } from "./dom.js";
import { duration, timeText } from "./format.js";
import { shifted, widened } from "./gestures.js";
import { followServer } from "./live.js";
import { align, areDated, areSimultaneous, recordingsOf } from "./model.js";
import { chosenPlans, firstChoices, standardPlans } from "./plan.js";
import { regionPlans } from "./regions.js";
import { summaryNodes } from "./summary.js";
import { MeterTable } from "./table.js";

/** @type {PageData} */
const embedded = JSON.parse(byId("data").textContent ?? "");
const live = embedded.poll !== undefined;

let recordings = recordingsOf(embedded);
let model = align(recordings, { live, byClock: areSimultaneous(recordings), showsClock: live });
const choices = new Set(firstChoices(recordings));
const table = new MeterTable(choices, toggle);
/** @type {Map<string, Chart>} */
const charts = new Map();
/** @type {Span | null} */
let zoomed = null;
/** @type {Parameters<typeof point>} */
let pointer = [];
let frame = 0;

const shownSpan = () => zoomed ?? model.whole;

/**
 * @param {number} [share] of the way across the time axis
 * @param {Chart} [source]
 * @param {number} [y]
 */
function point(share, source, y) {
  pointer = [share, source, y];
  for (const chart of charts.values()) chart.point(share, chart === source, y);
}

function drawCharts() {
  for (const chart of charts.values()) chart.draw(model, shownSpan());
  point(...pointer);
}

/** All that follows the zoom. */
function drawSpan() {
  const span = shownSpan();
  const options = embedded.arguments ?? [];
  patch(byId("summary"), [
    ...summaryNodes(model, span, { zoom, toggle }),
    ...recordings.flatMap((one) => reductionNotices(one, span, options)),
  ]);
  table.show(model, span);
  drawCharts();
  for (const id of ["earlier", "later", "zoom-out", "reset"])
    byId(id).setAttribute("aria-disabled", String(!zoomed));
  byId("span").title = span
    .map((time) => timeText(model, time, (span[1] - span[0]) / 1e4))
    .join(" to ");
  byId("span").textContent = zoomed ? `Showing ${duration(span[1] - span[0])}` : "";
}

/** @param {Span | null} span */
function zoom(span) {
  const [start, end] = model.whole;
  const width = span ? Math.max(span[1] - span[0], 1e-6, Math.abs(end) * 1e-11) : Infinity;
  const from = Math.min(Math.max(span?.[0] ?? start, start), end - width);
  zoomed = width < (end - start) * (1 - 1e-9) ? [from, from + width] : null;
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(drawSpan);
}

/** @param {string} choice */
function toggle(choice) {
  if (!choices.delete(choice)) choices.add(choice);
  render();
  const chart = charts.get(`chosen ${choice}`);
  chart?.card.scrollIntoView({ block: "nearest" });
  chart?.plot.focus({ preventScroll: true });
}

/** Charts that stay are kept in place, so that a live page neither flickers nor loses its focus. */
function arrangeCharts() {
  const plans = [
    ...standardPlans(recordings, drawCharts),
    ...chosenPlans(recordings, choices, drawCharts),
    ...regionPlans(recordings),
  ];
  const wanted = new Map(
    plans.map((plan) => [plan.choice ? `chosen ${plan.title}` : plan.title, plan]),
  );
  for (const [key, chart] of charts) if (!wanted.has(key) && charts.delete(key)) chart.remove();
  [...wanted].forEach(([key, plan], order) => {
    const chart = charts.get(key) ?? new Chart(plan, { zoom, point, toggle, span: shownSpan });
    const occupant = byId("charts").children[order] ?? null;
    if (occupant !== chart.card) byId("charts").insertBefore(chart.card, occupant);
    chart.figure = plan.figure;
    charts.set(key, chart);
  });
}

function render() {
  document.title = `${recordings.map(({ name }) => name).join(", ")} · Prony`;
  byId("align").hidden = !areDated(recordings);
  byId("align").textContent = model.byClock ? "Aligned by clock" : "Aligned by start";
  byId("clock").hidden = live || model.origin === null;
  byId("clock").setAttribute("aria-pressed", String(model.showsClock));
  arrangeCharts();
  drawSpan();
}

/** @param {PageData} data */
function showUpdate(data) {
  const known = new Set(firstChoices(recordings));
  recordings = recordingsOf(data);
  model = align(recordings, model);
  for (const name of firstChoices(recordings)) if (!known.has(name)) choices.add(name);
  if (zoomed && zoomed[1] < model.whole[0]) zoomed = null;
  render();
}

/** @param {Partial<Layout>} change */
function realign(change) {
  model = align(recordings, { ...model, ...change });
  render();
}

const commands = {
  "zoom-in": () => zoom(widened(shownSpan(), 0.5)),
  "zoom-out": () => zoom(widened(shownSpan(), 2)),
  earlier: () => zoom(shifted(shownSpan(), -0.5)),
  later: () => zoom(shifted(shownSpan(), 0.5)),
  reset: () => zoom(null),
  clock: () => realign({ showsClock: !model.showsClock }),
  align() {
    zoomed = null;
    realign({ byClock: !model.byClock });
  },
};
for (const [id, command] of Object.entries(commands)) byId(id).addEventListener("click", command);

followTheme(drawCharts);
render();
if (embedded.poll && embedded.status)
  followServer({ ...embedded, poll: embedded.poll, status: embedded.status }, showUpdate);
