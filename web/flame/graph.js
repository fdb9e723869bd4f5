// The flame graph, with callers above what they call, and its tooltip.
import { byId, element } from "../dom.js";
import { formatWeight, hottestLine, percent } from "./labels.js";

const ROW_PX = 23;
const MIN_BAR_PX = 1.5;
const MIN_LABEL_PX = 28;

/** @type {WeakMap<EventTarget, Call>} */
const callOfBar = new WeakMap();

/** @param {Event} event */
export function callUnder(event) {
  return event.target ? callOfBar.get(event.target) : undefined;
}

/**
 * In a narrow frame, the scope is shortened before the function's own name is.
 * @param {Routine} routine
 */
function label({ name, scope }) {
  if (!scope) return [name];
  const characters = [...name];
  const [before, own] = [characters.slice(0, scope), characters.slice(scope)];
  return [element("span", "scope", before.join("")), element("span", "own", own.join(""))];
}

/** @param {ViewState} view */
export function drawGraph({ focus, weight, matches }) {
  const graph = byId("graph");
  const width = graph.clientWidth + 1;
  const scale = width / focus.total[weight];
  const bars = document.createDocumentFragment();
  let rows = 0;

  /** @param {Call} call @param {number} row @param {number} left @param {number} pixels */
  function addBar(call, row, left, pixels) {
    const bar = element("div", "bar", ...(pixels >= MIN_LABEL_PX ? label(call.routine) : []));
    bar.classList.toggle("inlined", call.inlined);
    bar.classList.toggle("match", matches?.has(call.routine) ?? false);
    bar.style.cssText = `top: ${row * ROW_PX}px; left: ${left}px;
      width: ${Math.max(pixels - 1, 1)}px; --hue: var(--${call.routine.colour})`;
    callOfBar.set(bar, call);
    rows = Math.max(rows, row + 1);
    return bars.appendChild(bar);
  }

  /** @param {Call} call @param {number} row @param {number} left */
  function addCallees(call, row, left) {
    for (const child of call.children) {
      const pixels = child.total[weight] * scale;
      if (pixels >= MIN_BAR_PX) {
        addBar(child, row, left, pixels);
        addCallees(child, row + 1, left);
      }
      left += pixels;
    }
  }

  const path = [];
  for (let call = /** @type {Call | null} */ (focus); call; call = call.parent) path.unshift(call);
  for (const [row, call] of path.entries())
    addBar(call, row, 0, width).classList.toggle("above", call !== focus);
  addCallees(focus, path.length, 0);

  graph.classList.toggle("searching", matches !== null);
  graph.style.height = `${rows * ROW_PX}px`;
  graph.replaceChildren(bars);
}

/** @param {Call} call @param {Call} root @param {Weight[]} weights */
function tooltipTable(call, root, weights) {
  const heads = ["", "Total", "Of all", "Self"].map((text) => element("th", "", text));
  const rows = weights.map((weight, i) => {
    const [total, self] = [call.total[i], call.self[i]];
    const cells = [
      formatWeight(weight, total),
      percent(total, root.total[i]),
      formatWeight(weight, self),
    ];
    return element("tr", "", ...[weight.title, ...cells].map((text) => element("td", "", text)));
  });
  const known = rows.filter((_, i) => weights[i].known);
  return element("table", "", element("tr", "", ...heads), ...known);
}

/** @param {MouseEvent} event @param {Call} root @param {Weight[]} weights */
export function showTooltip(event, root, weights) {
  const tip = byId("tip");
  const call = callUnder(event);
  tip.hidden = !call;
  if (!call) return;

  const { name, fullName, object } = call.routine;
  const home = call.inlined ? `inlined into ${call.parent?.routine.name}` : object;
  tip.replaceChildren(
    element("h2", "", name),
    element("code", "", fullName === name ? "" : fullName),
    element("p", "remark", hottestLine(call)),
    element("p", "remark", home),
    tooltipTable(call, root, weights),
  );
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < clientHeight;
  tip.style.left = `${Math.min(event.clientX + 12, clientWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${event.clientY + (fitsBelow ? 18 : -12 - tip.offsetHeight)}px`;
}
