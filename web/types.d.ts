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
  samples: number;
  covered_s: number;
  current?: number | null; // on the live page
  points: PackedValues;
}

interface PackedValues {
  times: number; // an index into the page's list
  reduced: boolean;
  dropped_bits: number;
  breaks: number[];
  mean: string;
  min?: string;
  max?: string;
  weights?: string;
}

interface PackedTimes {
  count: number;
  tick_s: number;
  ends: string;
  leads: string;
  offsets: string;
}

interface SummaryFigure {
  value: number;
  unit: string;
  rule: "mean" | "peak" | "sum" | "integral";
  label: string;
  meters: string[];
  factor?: number; // makes it an estimate: what the rule gives, times this
}

interface RecordedRegion {
  path: string;
  depth: number;
  quality: "measured" | "estimated";
  bands: [from: number, to: number, wall: number, cpu: number, joules: number | null][];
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
  summary: Record<string, SummaryFigure>;
  disturbed: { cause: string; from_s: number; to_s: number }[];
  regions: RecordedRegion[];
}

interface PageData {
  recordings: (Heading & { meters: Record<string, Reading> })[];
  times: PackedTimes[];
  arguments?: string[];
  poll?: string;
  status?: string;
  version?: number;
}

interface ServerStatus {
  version: number;
  stopped: boolean;
  age_s: number; // of the newest sample
  period_s: number;
}

// In the recording's own times: the stretch that each point stands for, and where it is drawn.
interface Times {
  from: Float64Array;
  to: Float64Array;
  at: Float64Array;
}

interface Points extends Times {
  means: Float32Array;
  minima: Float32Array;
  maxima: Float32Array;
  weights: Float64Array;
  breaks: number[]; // the points that follow a gap
}

interface Statistics {
  mean: number;
  min: number;
  max: number;
  total: number; // the integral over time
  weight: number;
  covered: number; // seconds
  isRough: boolean; // since the points are reduced, and few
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
  times: PackedTimes;
  levels: Points[]; // from the finest
  latest?: { key: string; statistics: Statistics };
}

interface Layout {
  live: boolean;
  byClock: boolean; // recordings are aligned by the time of day, and not by their starts
  showsClock: boolean; // so are the axis's labels
}

interface Model extends Layout {
  recordings: Recording[];
  whole: Span;
  origin: number | null; // the axis's 0, in seconds since 1970
}

interface Headline {
  title: string;
  meter: Meter;
  value: number;
  unit: string;
  isRough: boolean;
  subject: string; // which of many meters it is
  remarks: string[];
  source: string;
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
  updateOptions(options: object): void;
  destroy(): void;
  resize(): void;
  getArea(): Canvas["area"];
  xAxisRange(): Span;
  toDomXCoord(x: number): number;
  toDomYCoord(y: number, axis: number): number;
  toDataYCoord(y: number): number;
}
