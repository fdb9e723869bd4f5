// The flame graph, with callers above what they call.
import { byId, element } from "../dom.js";

const ROW_PX = 23;
const MIN_BAR_PX = 1.5;
const MIN_LABEL_PX = 28;
const CHARACTER_PX = 7;

/** @type {WeakMap<EventTarget, Call>} */
const callOfBar = new WeakMap();

/** @type {Map<Call, HTMLElement>} */
const barOfCall = new Map();

/** @param {EventTarget | null} target */
export function callOf(target) {
  return target ? callOfBar.get(target) : undefined;
}

/**
 * In a narrow frame, the scope is shortened and then left out, before the function's own name is.
 * @param {Routine} routine
 * @param {number} pixels
 */
function label({ name, scope }, pixels) {
  if (pixels < MIN_LABEL_PX) return [];
  if (!scope) return [name];
  const characters = [...name];
  const [before, own] = [characters.slice(0, scope), characters.slice(scope)];
  if (pixels < MIN_LABEL_PX + CHARACTER_PX * own.length) return [own.join("")];
  return [element("span", "scope", before.join("")), element("span", "own", own.join(""))];
}

/** @param {ViewState} view */
export function drawGraph({ focus, weight, matches }) {
  const graph = byId("graph");
  const width = graph.clientWidth + 1;
  const scale = width / focus.total[weight];
  const bars = document.createDocumentFragment();
  let rows = 0;
  const focusedCall = callOf(document.activeElement);
  barOfCall.clear();

  /** @param {Call} call @param {number} row @param {number} left @param {number} pixels */
  function addBar(call, row, left, pixels) {
    const { name, colour, shade } = call.routine;
    const bar = element("div", "bar", ...label(call.routine, pixels));
    bar.classList.toggle("inlined", call.inlined);
    bar.classList.toggle("match", matches?.has(call.routine) ?? false);
    bar.style.cssText = `top: ${row * ROW_PX}px; left: ${left}px;
      width: ${Math.max(pixels - 1, 1)}px; --hue: var(--${colour}); --depth: ${shade}`;
    bar.setAttribute("role", "button");
    bar.ariaLabel = name;
    bar.tabIndex = call === focus ? 0 : -1;
    barOfCall.set(call, bar);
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
  if (focusedCall) (barOfCall.get(focusedCall) ?? barOfCall.get(focus))?.focus();
}

/**
 * Scrolls to the highest match, or else to the frame that is zoomed into.
 * @param {Call} focus
 * @param {Set<Routine> | null} [matches]
 */
export function reveal(focus, matches) {
  const matching = [...barOfCall].filter(([call]) => matches?.has(call.routine));
  const [highest] = matching.map(([, bar]) => bar).sort((a, b) => a.offsetTop - b.offsetTop);
  const bar = highest ?? barOfCall.get(focus);
  const box = byId("window");
  const depth = bar.offsetTop - box.scrollTop;
  if (depth < 0 || depth > box.clientHeight - 4 * ROW_PX)
    box.scrollTop = bar.offsetTop - box.clientHeight / 3;
  bar.scrollIntoView({ block: "nearest" });
}

/** @param {Call | null | undefined} call */
export function focusBar(call) {
  if (call) barOfCall.get(call)?.focus();
}

/**
 * Where each arrow key leads from a frame: to its caller, its widest callee, or along its row.
 * @param {Call} call
 * @param {number} weight
 * @returns {Record<string, Call | null | undefined>}
 */
export function neighbours(call, weight) {
  const top = barOfCall.get(call)?.style.top;
  const row = [...barOfCall].filter(([, bar]) => bar.style.top === top).map(([one]) => one);
  const callees = call.children.filter((child) => barOfCall.has(child));
  return {
    ArrowUp: call.parent,
    ArrowDown: callees.sort((a, b) => b.total[weight] - a.total[weight])[0],
    ArrowLeft: row[row.indexOf(call) - 1],
    ArrowRight: row[row.indexOf(call) + 1],
  };
}
