// The table of functions.
import { button, byId, element, swatch } from "../dom.js";
import { counted } from "../format.js";
import { sumByRoutine } from "./tree.js";
import { baseName, formatAdded, formatTime, formatWeight, hottestLine, percent } from "./labels.js";

const MAX_ROWS = 50;

/** @param {number} part @param {number} whole */
function gaugeCell(part, whole) {
  const gauge = element("span", "gauge");
  gauge.style.setProperty("--part", percent(part, whole || 1));
  return element("td", "", percent(part, whole), gauge);
}

/**
 * @param {ViewState} view
 * @param {Profile} profile
 * @param {(routine: Routine) => void} pick
 */
export function listFunctions({ focus, weight, matches }, { weights, hasBaseline }, pick) {
  const whole = focus.total[weight];
  const sums = sumByRoutine(focus)
    .filter((sum) => matches?.has(sum.routine) ?? true)
    .sort((a, b) => b.self[weight] - a.self[weight] || b.total[weight] - a.total[weight]);
  if (hasBaseline) sums.sort((a, b) => b.routine.addedS - a.routine.addedS);

  const rows = sums.slice(0, MAX_ROWS).map((sum) => {
    const { routine } = sum;
    const name = button("link", () => pick(routine), swatch(routine.colour), routine.name);
    name.title = routine.fullName;
    const own = weights.map((kind, i) => element("td", "", formatWeight(kind, sum.self[i])));
    const change = hasBaseline ? [formatAdded(routine), formatTime(routine.baselineS)] : [];
    return element(
      "tr",
      "",
      element("td", "", name),
      element("td", "remark", baseName(hottestLine(routine) || routine.object)),
      ...change.map((text) => element("td", "", text)),
      gaugeCell(sum.self[weight], whole),
      element("td", "", percent(sum.total[weight], whole)),
      ...own.filter((_, i) => weights[i].known),
    );
  });
  const titles = weights.filter((kind) => kind.known).map((kind) => kind.title);
  const changeTitles = hasBaseline ? ["Added", "Baseline"] : [];
  const heads = ["Function", "Hottest line", ...changeTitles, "Self", "Total", ...titles];
  const head = element("tr", "", ...heads.map((text) => element("th", "", text)));
  byId("functions").replaceChildren(head, ...rows);

  const part = sums.length > MAX_ROWS ? `The first ${MAX_ROWS} of ` : "";
  const scope = focus.parent ? ` within ${focus.routine.name}` : "";
  const order = hasBaseline ? ", by the self time added in the whole profile" : "";
  const listed = `${part}${counted(sums.length, "function")}${scope}${order}`;
  byId("listed").textContent = `${listed}. Only Total includes what they call.`;
}
