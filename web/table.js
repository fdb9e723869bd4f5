// The list of all meters. A family such as cpu*.busy_pct is one row, until the filter is used.
import { button, element, hue, swatch } from "./dom.js";
import { amount, level, tilde } from "./format.js";

const MAX_ROWS = 300;
const COLUMNS = ["Meter", "Mean", "Min", "Max", "Total", "Source"];

/** @param {string} name @param {Meter[]} meters */
function figureCells(name, meters) {
  const [meter] = meters;
  const sum = (/** @type {"mean" | "value"} */ key) =>
    meters.reduce((all, one) => all + one[key], 0);
  const figures = [
    level(meter, sum("mean") / meters.length),
    level(meter, Math.min(...meters.map((one) => one.min))),
    level(meter, Math.max(...meters.map((one) => one.max))),
    meter.kind === "counter" ? tilde(meter) + amount(sum("value"), meter.unit) : "",
  ];
  const source = [meter.source, meter.quality, name === meter.name && meter.note].filter(Boolean);
  return [
    ...figures.map((text) => element("td", "", text)),
    element("td", "remark", source.join(" · ")),
  ];
}

/** @param {Recording} recording @param {string} filter @returns {[string, Meter[]][]} */
function entriesOf({ families }, filter) {
  const matches = (/** @type {string} */ name) => name.toLowerCase().includes(filter.toLowerCase());
  return [...families].flatMap(([family, meters]) => {
    const singles = filter || meters.length === 1 ? meters : [];
    /** @type {[string, Meter[]][]} */
    const entries = singles.map((meter) => [meter.name, [meter]]);
    if (meters.length > 1) entries.unshift([family, meters]);
    return entries.filter(([name]) => matches(name));
  });
}

/**
 * @param {Recording[]} recordings
 * @param {string} filter
 * @param {Set<string>} choices
 * @param {(choice: string) => void} toggle
 */
export function tableRows(recordings, filter, choices, toggle) {
  const entries = recordings.flatMap((recording) => entriesOf(recording, filter));
  const rank = (/** @type {string} */ name) => (name.startsWith("system.") ? 0 : 1);
  entries.sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b, "en", { numeric: true }));

  const rows = entries.slice(0, MAX_ROWS).map(([name, meters]) => {
    const choose = button("link", () => toggle(name), name);
    choose.setAttribute("aria-pressed", String(choices.has(name)));
    const cell = element("td", "", choose);
    const { recording } = meters[0];
    if (meters.length > 1) cell.append(element("span", "remark", ` × ${meters.length}`));
    if (recordings.length > 1) cell.prepend(swatch(hue(recording.index)));
    cell.title = recording.name;
    return element("tr", "", cell, ...figureCells(name, meters));
  });
  const more = entries.length - rows.length;
  if (more > 0 || rows.length === 0) {
    const text = more > 0 ? `${more} more; the filter finds them` : "No meter matches";
    rows.push(element("tr", "", element("td", "remark", text)));
  }
  return [element("tr", "", ...COLUMNS.map((text) => element("th", "", text))), ...rows];
}
