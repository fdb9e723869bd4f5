// What comes first: where each recording is from, its main figures, and what disturbed it.
import { CAUSES, causesOf, disturbedPeriodsOf, lengthOf } from "./disturbed.js";
import { button, element, hue, swatch } from "./dom.js";
import { amount, amountParts, counted, dateText, duration, tilde } from "./format.js";
import { headlinesOf, lengthIn } from "./headlines.js";

/** @typedef {{zoom: (span: Span) => void, toggle: (choice: string) => void}} SummaryActions */

/** @param {Headline} headline @param {SummaryActions} actions */
function headlineNodes({ title, meter, value, unit, isRough, subject, remarks, source }, actions) {
  const [number, suffix] = Number.isFinite(value) ? amountParts(value, unit) : ["–", ""];
  const mark = number === "–" ? "" : (isRough ? "≈" : "") + tilde(meter);
  const figure = element("div", "figure", mark + number, element("small", "", suffix));
  figure.title = `${meter.name}, from ${meter.source}${meter.note ? `: ${meter.note}` : ""}`;
  const nodes = [figure, ...remarks.map((text) => element("div", "remark", text))];
  if (subject) {
    const link = button("link", () => actions.toggle(meter.name), subject);
    link.title = "Chart it";
    nodes.splice(
      1,
      0,
      element("div", "", link, element("span", "remark", meter.note ? ` ${meter.note}` : "")),
    );
  }
  const origin = [title !== source && source, meter.quality].filter(Boolean).join(" · ");
  return [...nodes, element("div", "remark source", origin)];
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

/**
 * Changes are from the first recording that has more than one row.
 * @param {Recording[]} recordings
 * @param {Span} span
 * @param {SummaryActions} actions
 */
function comparison(recordings, span, actions) {
  const headlines = recordings.map((one) => headlinesOf(one, span, false));
  const titles = [...new Set(headlines.flat().map(({ title }) => title))];
  const baseline = recordings.find(({ rows }) => rows > 1) ?? recordings[0];
  const rows = recordings.map((recording, i) => {
    const cells = titles.map((title) => {
      const [first, own] = [baseline.index, i].map((at) =>
        headlines[at].find((one) => one.title === title),
      );
      if (!own) return element("td", "remark", "–");
      const [figure, ...remarks] = headlineNodes(own, actions);
      // A package's watts and a wall meter's are not two results of one measurement.
      if (recording !== baseline && first?.meter.family === own.meter.family)
        figure.append(changeNode(own.value, first.value, own.unit));
      return element("td", "", figure, ...remarks);
    });
    const seconds = lengthIn(recording, span);
    const length = element("div", "figure", duration(seconds));
    if (recording !== baseline) length.append(changeNode(seconds, lengthIn(baseline, span), "s"));
    cells.unshift(element("td", "", length));
    cells.forEach((cell, column) => (cell.dataset.title = titles[column - 1] ?? "Duration"));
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

/** @param {Model} model @param {Span} span @param {SummaryActions} actions */
export function summaryNodes({ recordings, live, whole }, span, actions) {
  const several = recordings.length > 1;
  const notices = recordings.flatMap((one) =>
    noticesOf(one, several ? `${one.name} · ` : "", actions.zoom),
  );
  if (several) return [comparison(recordings, span, actions), ...notices];

  const [recording] = recordings;
  const tiles = headlinesOf(recording, span, live && span === whole).map((headline) =>
    element(
      "div",
      "card tile",
      element("h3", "", headline.title),
      ...headlineNodes(headline, actions),
    ),
  );
  const title = element("h1", "", recording.name);
  return [title, ...factsOf(recording), element("div", "tiles", ...tiles), ...notices];
}
