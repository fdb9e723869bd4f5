// What comes first: where each recording is from, its main figures, and what disturbed it.
import { CAUSES, causesOf, disturbedPeriodsOf, lengthOf } from "./disturbed.js";
import { button, element, hue, swatch } from "./dom.js";
import { amount, amountParts, counted, dateText, duration, level, tilde } from "./format.js";
import { firstOf } from "./model.js";
import { powersOf } from "./power.js";

/**
 * An estimate's range around one of its figures.
 * @param {Meter} meter
 * @param {number} value
 * @param {string} unit
 */
function rangeText({ low, high, value: whole }, value, unit) {
  if (low === undefined || high === undefined || !whole) return "";
  return `${amount((value * low) / whole, unit)} to ${amount((value * high) / whole, unit)}`;
}

/** @param {Recording} recording */
function headlinesOf(recording) {
  /** @type {Headline[]} */
  const headlines = [];
  /** @param {string} title @param {Meter} meter @param {string} remark */
  const add = (title, meter, remark, value = meter.mean, unit = meter.shownUnit) =>
    headlines.push({ title, meter, value, unit, remark: rangeText(meter, value, unit) || remark });
  const peak = (/** @type {Meter} */ meter) => `peak ${level(meter, meter.max)}`;

  for (const meter of firstOf(recording, "system.busy_pct")) add("Busy", meter, peak(meter));
  for (const meter of firstOf(recording, "system.clock_mhz")) {
    const base = recording.base_mhz;
    add("Clock", meter, base ? `${Math.round((100 * meter.mean) / base)}% of base` : peak(meter));
  }
  for (const meter of firstOf(recording, "system.temp_c", "system.core_temp_c"))
    add("Peak temperature", meter, `mean ${level(meter, meter.mean)}`, meter.max);
  for (const { meter, label } of powersOf(recording).slice(0, 1)) {
    const isCounter = meter.kind === "counter";
    const joules = isCounter ? meter.value : meter.mean * lasted(recording);
    add("Power", meter, peak(meter));
    if (joules) add("Energy", meter, isCounter ? label : "mean power × duration", joules, "J");
  }
  for (const meter of firstOf(recording, "system.mem_latency_ns"))
    add("Memory latency", meter, peak(meter));
  if (headlines.length === 0)
    for (const meter of [...recording.meters.values()].slice(0, 5))
      add(meter.name, meter, peak(meter));
  return headlines;
}

/** @param {Headline} headline */
function headlineNodes({ meter, value, unit, remark }) {
  const [number, suffix] = amountParts(value, unit);
  const figure = element("div", "figure", tilde(meter) + number, element("small", "", suffix));
  const quality = meter.quality === "measured" ? "" : ` · ${meter.quality}`;
  figure.title = `${meter.name}, from ${meter.source}${meter.note ? `: ${meter.note}` : ""}`;
  return [figure, element("div", "remark", remark + quality)];
}

/** @param {Recording} recording */
function factsOf(recording) {
  const { files, origin_unix_s: origin, cpus, rows, format } = recording;
  const facts = [
    recording.model_name,
    cpus && counted(cpus, "CPU"),
    files.length > 0 && recording.host,
    origin !== null && dateText(origin + recording.from_s),
    duration(lasted(recording)),
    rows > 0 && counted(rows, "row"),
    files.length > 1 && `${files.length} files joined`,
    ["turbostat", "perf"].includes(format) && `from ${format}`,
  ];
  const spans = facts.flatMap((fact) => (fact ? element("span", "fact", fact) : []));
  const nodes = [element("div", "remark", ...spans)];
  if (recording.command)
    nodes.push(element("div", "command", element("code", "", recording.command)));
  return nodes;
}

/** @param {Recording} recording @param {string} prefix @param {(span: Span) => void} zoom */
function noticesOf(recording, prefix, zoom) {
  const notices = recording.warnings.map((text) => element("p", "notice", text));
  if (recording.disturbed.length === 0) return notices;

  const causes = causesOf(recording).map((cause) => {
    const [[from, to]] = disturbedPeriodsOf(recording, cause).sort(
      (a, b) => lengthOf([b]) - lengthOf([a]),
    );
    const margin = Math.max((to - from) / 2, 1);
    const link = button("link", () => zoom([from - margin, to + margin]), CAUSES[cause]);
    link.title = "Zoom to its longest period";
    return link;
  });
  const seconds = lengthOf(disturbedPeriodsOf(recording));
  const share = amount((100 * seconds) / lasted(recording), "%");
  const verdict = element("b", "", `${prefix}Disturbed for ${duration(seconds)} (${share}):`);
  return [element("p", "notice", verdict, ...causes), ...notices];
}

/** @param {number} value @param {number} first @param {string} unit */
function changeNode(value, first, unit) {
  const isLevel = unit === "C" || unit === "%";
  const change = isLevel ? value - first : 100 * (value / first - 1);
  const size = Math.abs(change).toFixed(1);
  const sign = size === "0.0" ? "±" : change < 0 ? "−" : "+";
  const suffix = !isLevel ? "%" : unit === "C" ? " °C" : " pt";
  return element("span", "change", Number.isFinite(change) ? sign + size + suffix : "");
}

/** @param {Recording} recording */
function lasted({ from_s, to_s }) {
  return to_s - from_s;
}

/** @param {Recording[]} recordings */
function comparison(recordings) {
  const headlines = recordings.map(headlinesOf);
  const titles = [...new Set(headlines.flat().map(({ title }) => title))];
  const rows = recordings.map((recording, i) => {
    const cells = titles.map((title) => {
      const [first, own] = [0, i].map((at) => headlines[at].find((one) => one.title === title));
      if (!own) return element("td", "remark", "–");
      const [figure, remark] = headlineNodes(own);
      // A package's watts and a wall meter's are not two results of one measurement.
      if (i > 0 && first?.meter.name === own.meter.name)
        figure.append(changeNode(own.value, first.value, own.unit));
      return element("td", "", figure, remark);
    });
    const length = element("div", "figure", duration(lasted(recording)));
    if (i > 0) length.append(changeNode(lasted(recording), lasted(recordings[0]), "s"));
    cells.unshift(element("td", "", length));
    const name = element("h1", "", swatch(hue(i)), recording.name);
    return element("tr", "", element("td", "", name, ...factsOf(recording)), ...cells);
  });
  const head = element(
    "tr",
    "",
    ...["Recording", "Duration", ...titles].map((text) => element("th", "", text)),
  );
  return element("div", "card scroll", element("table", "comparison", head, ...rows));
}

/** @param {Recording[]} recordings @param {(span: Span) => void} zoom */
export function summaryNodes(recordings, zoom) {
  const several = recordings.length > 1;
  const notices = recordings.flatMap((one) =>
    noticesOf(one, several ? `${one.name} · ` : "", zoom),
  );
  if (several) return [comparison(recordings), ...notices];

  const [recording] = recordings;
  const tiles = headlinesOf(recording).map((headline) =>
    element("div", "card tile", element("h3", "", headline.title), ...headlineNodes(headline)),
  );
  const title = element("h1", "", recording.name);
  return [title, ...factsOf(recording), element("div", "tiles", ...tiles), ...notices];
}
