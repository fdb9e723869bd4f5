// A card around a figure. dygraphs draws its axes and grid, and follows the mouse as it zooms and
// pans. Figures paint their own points, since meters do not share their times as its rows must.
import { paintShade } from "./disturbed.js";
import { button, element, themed } from "./dom.js";
import { timeText, timeTicks } from "./format.js";

const AXIS_WIDTH = 62;

/**
 * @typedef {object} ChartEvents
 * @property {(span: Span | null) => void} zoom
 * @property {(time?: number, chart?: Chart, y?: number) => void} point
 * @property {(choice: string) => void} toggle
 */

export class Chart {
  /** @param {HTMLElement} parent @param {Plan} plan @param {ChartEvents} events */
  constructor(parent, { title, choice, figure }, events) {
    this.figure = figure;
    this.events = events;
    this.legend = element("div", "legend");
    this.plot = element("div", "plot");
    this.cursor = element("div", "cursor");
    /** @type {{graph: Dygraph, model: Model, span: Span} | null} */
    this.shown = null;

    const heading = element("div", "heading", element("h2", "", title), this.legend);
    if (choice !== undefined) heading.append(button("small", () => events.toggle(choice), "Close"));
    this.card = element(
      "section",
      "card chart",
      heading,
      element("div", "frame", this.plot, this.cursor),
    );
    this.plot.setAttribute("role", "img");
    this.plot.setAttribute("aria-label", `${title}, over time`);
    this.plot.addEventListener("mousemove", (event) => this.follow(event));
    this.plot.addEventListener("mouseleave", () => events.point());
    parent.append(this.card);
  }

  /** @param {MouseEvent} event */
  follow(event) {
    if (!this.shown) return;
    const { graph, span } = this.shown;
    const box = this.plot.getBoundingClientRect();
    const time = graph.toDataXCoord(event.clientX - box.left);
    if (time < span[0] || time > span[1]) this.events.point();
    else this.events.point(time, this, graph.toDataYCoord(event.clientY - box.top));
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
      /** @param {Dygraph} graph */
      drawCallback: (graph) => {
        const span = graph.xAxisRange();
        if (this.shown?.span.some((time, i) => time !== span[i])) this.events.zoom(span);
      },
      interactionModel: {
        /** @param {MouseEvent} event @param {Dygraph} graph @param {{is2DPan: boolean}} context */
        mousedown(event, graph, context) {
          Dygraph.defaultInteractionModel.mousedown(event, graph, context);
          context.is2DPan = false;
        },
        dblclick: () => this.events.zoom(null),
        willDestroyContextMyself: true,
      },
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
      this.shown.graph.resize(); // draws the old span, which must not pass for a zoom
      Object.assign(this.shown, { model, span });
      this.shown.graph.updateOptions({ ...options, file });
    } else {
      const graph = new Dygraph(this.plot, file, { ...this.fixedOptions(), ...options });
      this.shown = { graph, model, span };
    }
  }

  /**
   * Shows the values at a time, or without one the means.
   * @param {number} [time]
   * @param {number} [y]
   */
  point(time, y) {
    if (!this.shown) return;
    const { graph, model, span } = this.shown;
    const keys = this.figure.legend(span, time, y);
    // A legend that grew a line under the pointer would move the chart away from it.
    this.legend.style.height = time === undefined ? "" : `${this.legend.offsetHeight}px`;
    this.legend.replaceChildren(...keys);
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
