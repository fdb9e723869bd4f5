// What tools/chart/chart_json.c writes, what the page makes of it, and the part of dygraphs in use.

type Span = [from: number, to: number];

interface Reading {
  value: number; // a gauge's mean, or a counter's rise
  low?: number;
  high?: number;
  unit: string;
  kind: "gauge" | "counter";
  source: string;
  quality: "measured" | "probed" | "estimated";
  note?: string;
  mean: number; // these three, and the points, are a counter's rate
  min: number;
  max: number;
  points: { clock: number; breaks: number[]; mean: string; min?: string; max?: string };
}

interface Heading {
  files: string[];
  format: string;
  host: string | null;
  model_name: string | null;
  cpus: number | null;
  base_mhz: number | null;
  command: string | null;
  origin_unix_s: number | null;
  from_s: number;
  to_s: number;
  rows: number;
  warnings: string[];
  disturbed: { cause: string; from_s: number; to_s: number }[];
}

interface PageData {
  recordings: (Heading & { meters: Record<string, Reading> })[];
  clocks: string[];
  poll?: string;
}

interface Recording extends Heading {
  name: string;
  index: number;
  shift: number; // from its own times to the axis's
  meters: Map<string, Meter>;
  families: Map<string, Meter[]>;
}

interface Meter extends Reading {
  name: string;
  family: string; // cpu*.busy_pct
  recording: Recording;
  shownUnit: string; // of the level or rate
  times: Float64Array;
  means: Float32Array;
  minima: Float32Array;
  maxima: Float32Array;
  breaks: Set<number>;
}

interface Model {
  recordings: Recording[];
  whole: Span;
  live: boolean;
  byClock: boolean;
}

interface Headline {
  title: string;
  meter: Meter;
  value: number;
  unit: string;
  remark: string;
}

interface Line {
  meter: Meter;
  label: string;
  colour: string; // the name of a CSS variable
  dash?: number[];
  area?: boolean;
  right?: boolean;
}

interface Rule {
  value: number;
  label: string;
  colour: string;
}

interface Plan {
  title: string;
  figure: Figure;
  choice?: string; // the row of the table that asked for it
}

interface Axis {
  range: Span;
  ticks: { v: number; label: string }[];
}

interface Canvas {
  context: CanvasRenderingContext2D;
  area: { x: number; y: number; w: number; h: number };
  span: Span;
  x: (time: number) => number;
  y: (value: number, right?: boolean) => number;
}

// What a chart shows. `y` is in the left axis's units, and only for the chart under the pointer.
interface Figure {
  height: number;
  shaded?: Recording; // whose disturbed periods lie behind it
  axes: (span: Span) => Axis[];
  paint: (canvas: Canvas) => void;
  legend: (span: Span, time?: number, y?: number) => Node[];
}

interface PlotterEvent {
  seriesIndex: number;
  drawingContext: CanvasRenderingContext2D;
  dygraph: Dygraph;
}

declare class Dygraph {
  constructor(element: HTMLElement, rows: number[][], options: object);
  static defaultInteractionModel: {
    mousedown(event: MouseEvent, graph: Dygraph, context: object): void;
  };
  updateOptions(options: object): void;
  destroy(): void;
  resize(): void;
  getArea(): Canvas["area"];
  xAxisRange(): Span;
  toDomXCoord(x: number): number;
  toDomYCoord(y: number, axis: number): number;
  toDataXCoord(x: number): number;
  toDataYCoord(y: number): number;
}
