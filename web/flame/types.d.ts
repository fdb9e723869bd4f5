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
  hasBaseline: boolean;
  paths: string[];
  functions: [fullName: string, object: number, file: number, scope: number, name?: string][];
  ranking: [routine: number, line: number, baselineS?: number, addedS?: number][];
  // For each: how far back its parent is (0 for none), its function, whether it is inlined, and
  // then any weights of its own, in millionths. A comma ends it.
  nodes: string;
}

interface Routine {
  name: string;
  fullName: string; // with template arguments and parameters
  scope: number; // how many characters of the name come before the function's own
  object: string; // empty for a label, such as a process name
  file: string;
  line: number; // the one with the most samples, or 0
  baselineS: number; // its self time in the baseline
  addedS: number; // how much more it has in this profile
  colour: string;
  shade: number; // how strong the colour is, where 1 is normal
}

// Each array has a value for every weight.
interface Amounts {
  routine: Routine;
  self: number[];
  total: number[];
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
