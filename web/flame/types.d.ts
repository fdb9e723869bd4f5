// What tools/profile/format_html.c writes, and the tree that the page makes of it.

interface Weight {
  name: string;
  title: string;
  unit: string;
  mark: string; // before a figure
  known: boolean;
  remark: string;
}

interface Profile {
  subject: string;
  isCommand: boolean;
  machine: string;
  unixSeconds: number; // when it began
  seconds: number;
  warnings: string[];
  weights: Weight[];
  chosen: number;
  paths: string[];
  functions: [fullName: string, object: number, file: number, scope: number, name?: string][];
  // For each: how far back its parent is (0 for none), its function, its line, whether it is
  // inlined, and then any weights of its own, in millionths. A comma ends it.
  nodes: string;
}

interface Routine {
  name: string;
  fullName: string; // with template arguments and parameters
  scope: number; // how many characters of the name come before the function's own
  object: string; // empty for a label, such as a process name
  file: string;
  colour: string;
}

// Each array has a value for every weight.
interface Amounts {
  routine: Routine;
  self: number[];
  total: number[];
  lines: Map<number, number>; // the time spent at each
}

interface Call extends Amounts {
  parent: Call | null;
  children: Call[];
  inlined: boolean;
}

// What the user has chosen.
interface ViewState {
  weight: number;
  focus: Call;
  matches: Set<Routine> | null;
}
