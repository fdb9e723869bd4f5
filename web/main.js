// The page's state, and what changes it.
import { Chart } from "./chart.js";
import { byId, followTheme } from "./dom.js";
import { duration } from "./format.js";
import { align, areDated, areSimultaneous, recordingsOf } from "./model.js";
import { chosenPlans, firstChoices, standardPlans } from "./plan.js";
import { summaryNodes } from "./summary.js";
import { tableRows } from "./table.js";

const POLL_MS = 1000;
const TIMEOUT_MS = 10000;

/** @type {PageData} */
const embedded = JSON.parse(byId("data").textContent ?? "");
const live = embedded.poll !== undefined;
const filter = /** @type {HTMLInputElement} */ (byId("filter"));

let recordings = recordingsOf(embedded);
let model = align(recordings, live, areSimultaneous(recordings));
const choices = new Set(firstChoices(recordings));
/** @type {Map<string, Chart>} */
const charts = new Map();
/** @type {Span | null} */
let zoomed = null;
/** @type {Parameters<typeof point>} */
let pointer = [];
let frame = 0;
let pressed = false;

/** @param {number} [time] @param {Chart} [source] @param {number} [y] */
function point(time, source, y) {
  pointer = [time, source, y];
  for (const chart of charts.values()) chart.point(time, chart === source ? y : undefined);
}

function drawCharts() {
  const span = zoomed ?? model.whole;
  for (const chart of charts.values()) chart.draw(model, span);
  point(...pointer);
  byId("reset").toggleAttribute("disabled", !zoomed);
  byId("span").textContent = zoomed ? `Showing ${duration(span[1] - span[0])}` : "";
}

/** @param {Span | null} span */
function zoom(span) {
  const [start, end] = model.whole;
  const width = span ? Math.max(span[1] - span[0], 1e-6, Math.abs(end) * 1e-11) : Infinity;
  const from = Math.min(Math.max(span?.[0] ?? start, start), end - width);
  zoomed = width < end - start ? [from, from + width] : null;
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(drawCharts);
}

/** @param {string} choice */
function toggle(choice) {
  if (!choices.delete(choice)) choices.add(choice);
  render();
  charts.get(`chosen ${choice}`)?.card.scrollIntoView({ block: "nearest" });
}

/** Charts that stay are kept, so that a live page does not flicker. */
function arrangeCharts() {
  const plans = [
    ...standardPlans(recordings, drawCharts),
    ...chosenPlans(recordings, choices, drawCharts),
  ];
  const wanted = new Map(
    plans.map((plan) => [plan.choice ? `chosen ${plan.title}` : plan.title, plan]),
  );
  for (const [key, chart] of charts) if (!wanted.has(key) && charts.delete(key)) chart.remove();
  [...wanted].forEach(([key, plan], order) => {
    const chart = charts.get(key) ?? new Chart(byId("charts"), plan, { zoom, point, toggle });
    chart.figure = plan.figure;
    chart.card.style.order = String(order);
    charts.set(key, chart);
  });
}

function renderTable() {
  byId("table").replaceChildren(...tableRows(recordings, filter.value.trim(), choices, toggle));
}

function render() {
  document.title = `${recordings.map(({ name }) => name).join(", ")} · Prony`;
  byId("align").hidden = !areDated(recordings);
  byId("align").textContent = model.byClock ? "Aligned by clock" : "Aligned by start";
  byId("summary").replaceChildren(...summaryNodes(recordings, zoom));
  renderTable();
  arrangeCharts();
  drawCharts();
}

/** @param {"live" | "lost"} state @param {string} text */
function setStatus(state, text) {
  Object.assign(byId("status"), { className: state, textContent: text });
}

/**
 * A large machine's data is asked for less often, to spare both ends.
 * @param {string} address
 */
async function poll(address) {
  const start = performance.now();
  const controller = new AbortController();
  setTimeout(() => controller.abort(), TIMEOUT_MS);
  const data = document.hidden
    ? undefined
    : await fetch(address, { signal: controller.signal })
        .then((reply) => reply.json())
        .catch(() => setStatus("lost", "No answer; trying again"));
  const spent = performance.now() - start;
  setTimeout(() => poll(address), data ? Math.max(POLL_MS, 4 * spent) : POLL_MS);
  if (!data || pressed) return; // redrawing would break a drag or a click

  const known = new Set(firstChoices(recordings));
  recordings = recordingsOf(data);
  model = align(recordings, live, false);
  for (const name of firstChoices(recordings)) if (!known.has(name)) choices.add(name);
  if (zoomed && zoomed[1] < model.whole[0]) zoomed = null;
  setStatus("live", "Live");
  render();
}

byId("reset").addEventListener("click", () => zoom(null));
byId("align").addEventListener("click", () => {
  model = align(recordings, live, !model.byClock);
  zoomed = null;
  render();
});
filter.addEventListener("input", renderTable);
for (const type of ["pointerdown", "pointerup", "pointermove"])
  addEventListener(type, (event) => (pressed = /** @type {PointerEvent} */ (event).buttons !== 0));

followTheme(drawCharts);
render();
if (embedded.poll) {
  setStatus("live", "Live");
  setTimeout(poll, POLL_MS, embedded.poll);
}
