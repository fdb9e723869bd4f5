// Which machine wins at which load, and a slider that compares them at one load.
import { byId, element } from "../dom.js";
import { curveOf, loadText, machineLabel, ranking, readingText } from "./ranking.js";

const SLIDER_STEPS = 100;

const VERDICTS = {
  "least-power": "draws the least power",
  "only-one": "is the only one that carried this load",
  "too-close": "Too close to tell: the ranges overlap",
};

/** @param {LoadRange} range */
function rangeRow({ from_pct: from, to_pct: to, winner, verdict }) {
  const loads = from === to ? loadText(from) : `${loadText(from)} to ${loadText(to)}`;
  const name = winner === null ? [] : [element("b", "", ...machineLabel(winner)), " "];
  const words = element("span", "remark", VERDICTS[verdict]);
  return element("tr", "", element("td", "", loads), element("td", "", ...name, words));
}

/**
 * Interpolated linearly, as it is for the verdicts.
 * @param {RankedMachine} machine
 * @param {number} load
 */
function powerAt(machine, load) {
  const curve = curveOf(machine, "power");
  const index = curve.findIndex((point) => point.load >= load);
  if (index < 0) return undefined;
  const [below, above] = [curve[Math.max(index - 1, 0)], curve[index]];
  const share = (load - below.load) / (above.load - below.load || 1);
  const value = below.reading.value + share * (above.reading.value - below.reading.value);
  return { ...above.reading, value };
}

/** @param {number} load */
function describeLoad(load) {
  const range = ranking.ranges.find(({ from_pct: from, to_pct: to }) => from <= load && load <= to);
  const winner = range?.winner ?? null;
  const powers = ranking.machines.map((machine) => {
    const power = powerAt(machine, load);
    const text = power ? `: ${readingText(power)}` : ": not carried";
    return element("span", "", ...machineLabel(machine.name), text);
  });
  const verdict = `${loadText(load)}: ${winner === null ? "no winner" : `${winner} wins`}`;
  byId("load").setAttribute("aria-valuetext", verdict);
  byId("chosen").replaceChildren(element("b", "", verdict), ...powers);
}

/** @param {(load: number) => void} chosen is called at once, and as the slider moves */
export function showWinners(chosen) {
  const { ranges } = ranking;
  const [from, to] = [ranges[0].from_pct, ranges[ranges.length - 1].to_pct];
  const slider = /** @type {HTMLInputElement} */ (byId("load"));
  slider.max = String(SLIDER_STEPS);
  slider.disabled = from === to;
  slider.oninput = () => {
    const load = Math.min(from + ((to - from) * slider.valueAsNumber) / SLIDER_STEPS, to);
    describeLoad(load);
    chosen(load);
  };
  byId("ranges").append(...ranges.map(rangeRow));
  byId("winners").hidden = false;
  slider.dispatchEvent(new Event("input"));
}
