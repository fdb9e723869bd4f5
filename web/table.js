// The list of all meters, over the stretch that is shown. A family such as cpu*.busy_pct is one
// row, until it is expanded or the filter is used.
import { button, byId, element, hue, patch, swatch } from "./dom.js";
import { amount, level, tilde } from "./format.js";
import { scopeOf } from "./model.js";
import { extremesIn, highestIn, statisticsIn } from "./points.js";

const MAX_ROWS = 300;
const { compare: compareNames } = new Intl.Collator("en", { numeric: true });

/** @typedef {{name: string, meters: Meter[], figures: Record<string, number>}} TableEntry */

/** @param {string} name @param {Meter[]} meters @param {Span} span @returns {TableEntry} */
function tableEntry(name, meters, span) {
  const known = (/** @type {number[]} */ values) =>
    values.filter((value) => Number.isFinite(value));
  const sum = (/** @type {number[]} */ values) => known(values).reduce((a, b) => a + b, 0);
  const mean = (/** @type {number[]} */ values) => sum(values) / known(values).length;
  const all = meters.map((meter) => statisticsIn(meter, span));
  const [Min, Max] = extremesIn(meters, span);
  const Mean = mean(all.map((one) => one.mean));
  const hasTotal = meters[0].kind === "counter" && Number.isFinite(Mean);
  const Total = hasTotal ? sum(all.map((one) => one.total)) : NaN;
  const Now = mean(meters.map((meter) => meter.current ?? NaN));
  return { name, meters, figures: { Now, Mean, Min, Max, Total } };
}

export class MeterTable {
  /** @param {Set<string>} choices @param {(choice: string) => void} toggle */
  constructor(choices, toggle) {
    this.choices = choices;
    this.toggle = toggle;
    this.filter = /** @type {HTMLInputElement} */ (byId("filter"));
    /** @type {Set<string>} */
    this.expanded = new Set();
    this.order = { column: "Meter", sign: 1 };
    this.refresh = () => {};
    this.filter.addEventListener("input", () => this.refresh());
  }

  /** @param {TableEntry} a @param {TableEntry} b */
  compare(a, b) {
    const { column, sign } = this.order;
    const rank = (/** @type {TableEntry} */ { name }) => (name.startsWith("system.") ? 0 : 1);
    const byName = rank(a) - rank(b) || compareNames(a.name, b.name);
    if (column === "Meter") return sign * byName;

    // Figures in different units cannot be compared, so each unit is sorted apart.
    const [x, y] = [a, b].map(({ figures }) => figures[column]);
    const unknownLast = Number(!Number.isFinite(x)) - Number(!Number.isFinite(y));
    const byUnit = compareNames(a.meters[0].shownUnit, b.meters[0].shownUnit);
    return unknownLast || byUnit || sign * (x - y) || byName;
  }

  /** @param {Recording[]} recordings @param {Span} span */
  entries(recordings, span) {
    const filter = this.filter.value.trim().toLowerCase();
    const matches = (/** @type {string} */ name) => name.toLowerCase().includes(filter);
    const sorted = (/** @type {TableEntry[]} */ all) => all.sort((a, b) => this.compare(a, b));
    const singles = (/** @type {Meter[]} */ meters) =>
      meters.map((meter) => tableEntry(meter.name, [meter], span));
    const tops = recordings.flatMap(({ families }) =>
      [...families].flatMap(([family, meters]) =>
        meters.length > 1 && matches(family)
          ? [tableEntry(family, meters, span)]
          : singles(meters.filter(({ name }) => matches(name))),
      ),
    );
    return sorted(tops).flatMap((entry) => {
      const isOpen = entry.meters.length > 1 && this.expanded.has(entry.name) !== Boolean(filter);
      return isOpen ? [entry, ...sorted(singles(entry.meters))] : [entry];
    });
  }

  /** @param {string} column */
  heading(column) {
    const { order } = this;
    const sort = button("link", () => {
      const sign = order.column === column ? -order.sign : column === "Meter" ? 1 : -1;
      this.order = { column, sign };
      this.refresh();
    });
    sort.append(column);
    const cell = element("th", "", sort);
    if (order.column === column)
      cell.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    return cell;
  }

  /** @param {TableEntry} entry @param {boolean} overlaid */
  nameCell({ name, meters }, overlaid) {
    const choose = button("link", () => this.toggle(name), name);
    choose.setAttribute("aria-pressed", String(this.choices.has(name)));
    const [{ recording }] = meters;
    const cell = element("td", "", ...(overlaid ? [swatch(hue(recording.index))] : []), choose);
    cell.title = recording.name;
    if (meters.length === 1) return cell;

    const expand = button("small", () => {
      if (!this.expanded.delete(name)) this.expanded.add(name);
      this.refresh();
    });
    expand.append(`× ${meters.length}`);
    const isOpen = this.expanded.has(name) !== Boolean(this.filter.value.trim());
    expand.setAttribute("aria-expanded", String(isOpen));
    cell.append(" ", expand);
    return cell;
  }

  /** @param {Model} model @param {Span} span */
  show(model, span) {
    this.refresh = () => this.show(model, span);
    const columns = [...(model.live ? ["Now"] : []), "Mean", "Min", "Max", "Total"];
    const entries = this.entries(model.recordings, span);
    const rows = entries.slice(0, MAX_ROWS).map((entry) => {
      const { meters, figures } = entry;
      const [meter] = meters;
      const rough = statisticsIn(meter, span).isRough ? "≈" : "";
      const total = Number.isNaN(figures.Total)
        ? ""
        : tilde(meter) + amount(figures.Total, meter.unit);
      const cells = columns.map((column) => {
        const text = column === "Total" ? total : level(meter, figures[column]);
        return element("td", "", text && rough + text);
      });
      const note =
        meters.length > 1 ? `highest: ${scopeOf(highestIn(meters, span, "max"))}` : meter.note;
      const source = element(
        "td",
        "remark",
        [meter.source, meter.quality, note].filter(Boolean).join(" · "),
      );
      return element("tr", "", this.nameCell(entry, model.recordings.length > 1), ...cells, source);
    });
    const more = entries.length - rows.length;
    if (more > 0 || rows.length === 0) {
      const text = more > 0 ? `${more} more; the filter finds them` : "No meter matches";
      rows.push(element("tr", "", element("td", "remark", text)));
    }
    const headings = ["Meter", ...columns].map((column) => this.heading(column));
    patch(byId("table"), [element("tr", "", ...headings, element("th", "", "Source")), ...rows]);
  }
}
