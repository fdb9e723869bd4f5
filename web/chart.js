// A card around a figure. dygraphs draws its axes and grid. Figures paint their own points, since
// meters do not share their times as its rows must.
import { paintShade } from "./disturbed.js";
import { button, element, patch, themed } from "./dom.js";
import { timeText, timeTicks } from "./format.js";
import { followKeys, followPointers } from "./gestures.js";

const AXIS_WIDTH = 62;
const KEY_HELP =
  "Plus and minus zoom, arrows pan, comma and full stop move the cursor, 0 shows all";

/**
 * @typedef {object} ChartEvents
 * @property {(span: Span | null) => void} zoom
 * @property {(share?: number, chart?: Chart, y?: number) => void} point
 * @property {(choice: string) => void} toggle
 * @property {() => Span} span
 */

export class Chart {
  /** @param {Plan} plan @param {ChartEvents} events */
  constructor({ title, choice, figure }, events) {
    this.figure = figure;
    this.events = events;
    this.legend = element("div", "legend");
    this.plot = element("div", "plot");
    this.cursor = element("div", "cursor");
    this.selection = element("div", "selection");
    /** @type {{graph: Dygraph, model: Model, span: Span} | null} */
    this.shown = null;

    const heading = element("div", "heading", element("h2", "", title), this.legend);
    if (choice !== undefined) heading.append(button("small", () => events.toggle(choice), "Close"));
    this.card = element(
      "section",
      "card chart",
      heading,
      element("div", "frame", this.plot, this.cursor, this.selection),
    );
    this.plot.tabIndex = 0;
    this.plot.setAttribute("role", "application");
    this.plot.setAttribute("aria-label", `${title}, over time. ${KEY_HELP}`);
    this.span = events.span;
    this.zoom = events.zoom;
    this.highlight(null);
    followPointers(this);
    followKeys(this);
  }

  area() {
    return this.shown?.graph.getArea() ?? { x: 0, y: 0, w: 1, h: 1 };
  }

  /** @param {number} clientX */
  shareAt(clientX) {
    const { x, w } = this.area();
    return (clientX - this.plot.getBoundingClientRect().left - x) / w;
  }

  /** @param {Span | null} shares */
  highlight(shares) {
    this.selection.hidden = !shares;
    if (!shares) return;
    const { x, w } = this.area();
    const [left, right] = shares.map((share) => x + w * Math.min(Math.max(share, 0), 1));
    Object.assign(this.selection.style, { left: `${left}px`, width: `${right - left}px` });
  }

  /** @param {number} [share] @param {number} [clientY] */
  pointTo(share, clientY) {
    const { top } = this.plot.getBoundingClientRect();
    const y = clientY === undefined ? undefined : this.shown?.graph.toDataYCoord(clientY - top);
    if (share === undefined || share < 0 || share > 1) this.events.point();
    else this.events.point(share, this, y);
  }

  /** @param {CanvasRenderingContext2D} context @param {Dygraph} graph */
  paint(context, graph) {
    /** @type {Canvas} */
    const canvas = {
      context,
      area: graph.getArea(),
      span: graph.xAxisRange(),
      x: (time) => graph.toDomXCoord(time),
      y: (value, right) => graph.toDomYCoord(value, right ? 1 : 0),
    };
    if (this.figure.shaded) paintShade(canvas, this.figure.shaded);
    this.figure.paint(canvas);
  }

  fixedOptions() {
    return {
      labels: ["time", "left", "right"],
      series: { right: { axis: "y2" } },
      legend: "never",
      highlightCircleSize: 0,
      axisLineColor: "transparent",
      axisLabelFontSize: 11,
      xAxisHeight: 20,
      rightGap: 0,
      /** @param {PlotterEvent} e */
      plotter: (e) => e.seriesIndex === 0 && this.paint(e.drawingContext, e.dygraph),
      interactionModel: {},
    };
  }

  /** @param {Model} model @param {Span} span */
  draw(model, span) {
    const [left, right] = this.figure.axes(span);
    /** @param {Axis | undefined} axis */
    const axisOptions = (axis) => ({
      valueRange: axis?.range ?? [0, 1],
      ticker: () => axis?.ticks ?? [],
      axisLabelWidth: AXIS_WIDTH,
      independentTicks: true,
    });
    /** @param {number} from @param {number} to @param {number} pixels */
    const ticker = (from, to, pixels) => timeTicks(model, [from, to], pixels);
    const file = model.whole.map((time) => [time, 0, 0]);
    const options = {
      dateWindow: [...span],
      gridLineColor: themed("grid"),
      gridLineWidth: 1,
      axes: {
        x: { ticker, drawGrid: false, axisLabelWidth: 90 },
        y: axisOptions(left),
        y2: { ...axisOptions(right), drawGrid: false },
      },
    };

    this.plot.style.height = `${this.figure.height}px`;
    if (this.shown) {
      this.shown.graph.resize();
      Object.assign(this.shown, { model, span });
      this.shown.graph.updateOptions({ ...options, file });
    } else {
      const graph = new Dygraph(this.plot, file, { ...this.fixedOptions(), ...options });
      this.shown = { graph, model, span };
    }
  }

  /**
   * Shows the values at a place across the chart, or without one the means.
   * @param {number | undefined} share
   * @param {boolean} isSource whether the pointer is on this chart
   * @param {number} [y]
   */
  point(share, isSource, y) {
    if (!this.shown) return;
    const { graph, model, span } = this.shown;
    const time = share === undefined ? share : span[0] + share * (span[1] - span[0]);
    const keys = this.figure.legend(span, time, isSource ? y : undefined);
    // A legend that grew a line under the pointer would move the chart away from it.
    this.legend.style.height = time === undefined ? "" : `${this.legend.offsetHeight}px`;
    patch(this.legend, keys);
    this.cursor.classList.toggle("labelled", isSource);
    this.cursor.hidden = time === undefined;
    if (time === undefined) return;
    this.cursor.style.left = `${graph.toDomXCoord(time)}px`;
    this.cursor.dataset.time = timeText(model, time, (span[1] - span[0]) / 200);
  }

  remove() {
    this.shown?.graph.destroy();
    this.card.remove();
  }
}
