// The figures of the frame that has the pointer or the focus.
import { byId, element } from "../dom.js";
import { callOf } from "./graph.js";
import { formatAdded, formatTime, formatWeight, hottestLine, percent } from "./labels.js";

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

/** @param {Call} root @param {Profile} profile */
export function followWithTooltip(root, { weights, hasBaseline }) {
  const [graph, tip] = [byId("graph"), byId("tip")];

  /** @param {Call | undefined} call @param {number} x @param {number} y */
  function show(call, x, y) {
    tip.hidden = !call;
    if (!call) return;

    const { routine } = call;
    const home = call.inlined ? `inlined into ${call.parent?.routine.name}` : routine.object;
    const change = `Self time in all stacks: ${formatAdded(routine)}`;
    tip.replaceChildren(
      element("h2", "", routine.name),
      element("code", "", routine.fullName === routine.name ? "" : routine.fullName),
      element("p", "remark", hottestLine(routine)),
      element("p", "remark", home),
      tooltipTable(call, root, weights),
      hasBaseline ? `${change}, from ${formatTime(routine.baselineS)} in the baseline` : "",
    );
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = y + 18 + tip.offsetHeight < clientHeight;
    tip.style.left = `${Math.min(x + 12, clientWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${y + (fitsBelow ? 18 : -12 - tip.offsetHeight)}px`;
  }

  function showFocused() {
    const bar = document.activeElement ?? graph;
    const { left, top, height } = bar.getBoundingClientRect();
    const y = top + height / 2;
    const isInView = document.elementFromPoint(left + 1, y)?.parentElement === graph;
    show(isInView ? callOf(bar) : undefined, left, y);
  }

  graph.addEventListener("pointermove", ({ pointerType, target, clientX, clientY }) => {
    if (pointerType === "mouse") show(callOf(target), clientX, clientY);
  });
  graph.addEventListener("mouseleave", () => (tip.hidden = true));
  graph.addEventListener("focusin", showFocused);
  graph.addEventListener("focusout", () => (tip.hidden = true));
  addEventListener("scroll", showFocused, true);
}
