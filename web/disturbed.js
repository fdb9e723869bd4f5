// Disturbed periods: their causes in words, their lanes, and their shade behind other figures.
import { element, hue, swatch, themed } from "./dom.js";
import { duration } from "./format.js";

/** @type {Record<string, string>} */
export const CAUSES = {
  clock: "the clock fell",
  steal: "the hypervisor withheld CPU time",
  quota: "the cgroup's quota throttled it",
  heat: "thermal throttling",
  swap: "RAM ran short",
  memory: "memory was contended",
  hog: "one process slowed memory for the others",
  core: "cores were shared with busy SMT siblings",
};

/**
 * On the axis, in order, with overlaps joined.
 * @param {Recording} recording
 * @param {string} [cause]
 */
export function disturbedPeriodsOf({ disturbed, shift }, cause) {
  /** @type {Span[]} */
  const joined = [];
  const chosen = disturbed.filter((period) => !cause || period.cause === cause);
  for (const period of chosen.sort((a, b) => a.from_s - b.from_s)) {
    const [from, to] = [period.from_s + shift, period.to_s + shift];
    const last = joined[joined.length - 1];
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else joined.push([from, to]);
  }
  return joined;
}

/** @param {Span[]} periods */
export function lengthOf(periods) {
  return periods.reduce((sum, [from, to]) => sum + to - from, 0);
}

/** @param {Recording} recording */
export function causesOf(recording) {
  return [...new Set(recording.disturbed.map((period) => period.cause))];
}

/** @param {Canvas} canvas @param {Span[]} periods @param {number} top @param {number} height */
function paintPeriods({ context, x }, periods, top, height) {
  for (const [from, to] of periods)
    context.fillRect(x(from), top, Math.max(x(to) - x(from), 1.5), height);
}

/** @param {Canvas} canvas @param {Recording} recording */
export function paintShade(canvas, recording) {
  canvas.context.fillStyle = themed("shade");
  paintPeriods(canvas, disturbedPeriodsOf(recording), canvas.area.y, canvas.area.h);
}

/**
 * A lane for each cause in each recording.
 * @param {Recording[]} recordings
 * @returns {Figure}
 */
export function lanesFigure(recordings) {
  const lanes = recordings.flatMap((recording) =>
    causesOf(recording).map((cause) => ({
      cause,
      colour: recordings.length > 1 ? hue(recording.index) : "amber",
      periods: disturbedPeriodsOf(recording, cause),
    })),
  );
  const ticks = lanes.map(({ cause }, i) => ({ v: lanes.length - i - 0.5, label: cause }));
  return {
    height: 18 * lanes.length + 28,
    axes: () => [{ range: [0, lanes.length], ticks }],
    paint(canvas) {
      lanes.forEach(({ colour, periods }, i) => {
        canvas.context.fillStyle = themed(colour);
        paintPeriods(canvas, periods, canvas.y(ticks[i].v) - 5, 10);
      });
    },
    legend: (_, time) =>
      lanes.flatMap(({ cause, colour, periods }) => {
        const here = periods.filter(
          ([from, to]) => time === undefined || (from <= time && time <= to),
        );
        const length = element("b", "", duration(lengthOf(here)));
        return here.length ? [element("span", "key", swatch(colour), CAUSES[cause], length)] : [];
      }),
  };
}
