// The regions that a command marked, as bands in lanes, with the outermost at the top.
import { element, hue, swatch, themed } from "./dom.js";
import { amount, duration, tilde } from "./format.js";

const BAND_LANE_HEIGHT = 22;
const MAX_BAND_LANES = 24;
const MAX_REGION_KEYS = 8;
const EDGE_ERROR_S = 0.002; // neighbours may seem to overlap by this much

/** @typedef {{from: number, to: number, wall: number, cpu: number, joules: number}} Usage */
/** @typedef {Usage & {region: RecordedRegion, colour: string}} Band */
/** @typedef {{recording: Recording, depth: number, bands: Band[]}} BandLane */

/** @param {Band[]} bands in order of time */
function haveOverlap(bands) {
  return bands.some((band, i) => i > 0 && band.from < bands[i - 1].to - EDGE_ERROR_S);
}

/**
 * Regions of one depth share a lane, unless they were open at the same time.
 * @param {Recording} recording
 */
function bandLanesOf(recording) {
  /** @type {BandLane[]} */
  const lanes = [];
  const regions = [...recording.regions].sort((a, b) => a.depth - b.depth);
  regions.forEach((region, i) => {
    const bands = region.bands.map(([from, to, wall, cpu, joules]) => {
      const times = { from: from + recording.shift, to: to + recording.shift };
      return { ...times, wall, cpu, joules: joules ?? NaN, region, colour: hue(i) };
    });
    const joined = (/** @type {BandLane} */ lane) =>
      [...lane.bands, ...bands].sort((a, b) => a.from - b.from);
    const free = lanes.find((lane) => lane.depth === region.depth && !haveOverlap(joined(lane)));
    if (free) free.bands = joined(free);
    else lanes.push({ recording, depth: region.depth, bands });
  });
  return lanes;
}

/** @param {RecordedRegion} region @param {number} joules */
function regionEnergy(region, joules) {
  return Number.isNaN(joules) ? "" : tilde(region) + amount(joules, "J");
}

/** @param {Canvas} canvas @param {Band} band @param {number} middle */
function paintBand({ context, area, x }, band, middle) {
  const left = Math.max(x(band.from), area.x);
  const width = Math.max(Math.min(x(band.to), area.x + area.w) - left, 1);
  const height = BAND_LANE_HEIGHT - 3;
  const density = band.to > band.from ? Math.min(band.wall / (band.to - band.from), 1) : 1;
  context.fillStyle = themed(band.colour);
  context.globalAlpha = 0.15 + 0.35 * density;
  context.fillRect(left, middle - height / 2, width > 3 ? width - 1 : width, height);
  context.globalAlpha = 1;
  if (width < 24) return;

  const name = band.region.path.split("/").slice(band.region.depth).join("/");
  const labels = [`${name}  ${regionEnergy(band.region, band.joules)}`, name];
  context.fillStyle = themed("text");
  const label = labels.find((text) => context.measureText(text).width < width - 8);
  if (label) context.fillText(label, left + 4, middle);
}

/**
 * The model's range is that of the recording's own estimate.
 * @param {BandLane} lane
 * @param {Band} band
 */
function bandRange({ recording }, { region, joules }) {
  const { value, low, high } = recording.meters.get("system.wall_energy_estimate_j") ?? {};
  if (region.quality !== "estimated" || !value || !low || !high || !joules) return "";
  return ` (${amount((joules * low) / value, "J")} to ${amount((joules * high) / value, "J")})`;
}

/** @param {Band} band @param {string} prefix @param {string} [details] */
function bandKey({ region, colour, joules, wall }, prefix, details = "") {
  const figure = element("b", "", regionEnergy(region, joules) || duration(wall));
  return element("span", "key", swatch(colour), prefix + region.path, figure, details);
}

/**
 * Each region's total within the span. A band that is cut counts in proportion.
 * @param {BandLane} lane
 * @param {Span} span
 */
function laneTotals({ bands }, [from, to]) {
  /** @type {Map<RecordedRegion, Band>} */
  const totals = new Map();
  for (const band of bands.filter((one) => one.to >= from && one.from <= to)) {
    const inside = Math.min(band.to, to) - Math.max(band.from, from);
    const share = band.to > band.from ? inside / (band.to - band.from) : 1;
    const total = totals.get(band.region) ?? { ...band, wall: 0, joules: 0 };
    total.wall += share * band.wall;
    total.joules += share * band.joules;
    totals.set(band.region, total);
  }
  return [...totals.values()];
}

/**
 * @param {Recording[]} recordings
 * @returns {Plan[]} one, or none if no command had regions
 */
export function regionPlans(recordings) {
  const all = recordings.flatMap(bandLanesOf);
  const lanes = [...all].sort((a, b) => a.depth - b.depth).slice(0, MAX_BAND_LANES);
  lanes.sort((a, b) => a.recording.index - b.recording.index);
  const prefix = (/** @type {BandLane} */ { recording }) =>
    recordings.length > 1 ? `${recording.name}: ` : "";

  /** @param {Span} span */
  const totalKeys = (span) =>
    all
      .flatMap((lane) => laneTotals(lane, span).map((total) => ({ lane, total })))
      .sort((a, b) => b.total.joules - a.total.joules || b.total.wall - a.total.wall)
      .slice(0, MAX_REGION_KEYS)
      .map(({ lane, total }) => bandKey(total, prefix(lane)));

  /** @param {BandLane} lane @param {number} time @param {boolean} isPointedAt */
  function keysAt(lane, time, isPointedAt) {
    const band = lane.bands.find(({ from, to }) => from <= time && time <= to);
    if (!band) return [];
    const times = ` in ${duration(band.wall)}, CPU time ${duration(band.cpu)}`;
    return [bandKey(band, prefix(lane), isPointedAt ? bandRange(lane, band) + times : "")];
  }

  /** @type {Figure} */
  const figure = {
    height: BAND_LANE_HEIGHT * lanes.length + 28,
    axes: () => [{ range: [0, lanes.length], ticks: [] }],
    paint(canvas) {
      const [from, to] = canvas.span;
      Object.assign(canvas.context, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
      lanes.forEach(({ bands }, i) => {
        for (const band of bands.filter((one) => one.to >= from && one.from <= to))
          paintBand(canvas, band, canvas.y(lanes.length - i - 0.5));
      });
    },
    legend(span, time, y) {
      if (time === undefined) return totalKeys(span);
      const pointed = y === undefined ? undefined : lanes[Math.floor(lanes.length - y)];
      if (pointed) return keysAt(pointed, time, true);
      return lanes.flatMap((lane) => keysAt(lane, time, false)).slice(0, MAX_REGION_KEYS);
    },
  };
  const title = lanes.length < all.length ? "Regions (the innermost are left out)" : "Regions";
  return lanes.length > 0 ? [{ title, figure }] : [];
}
