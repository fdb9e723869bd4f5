// What tools/efficiency/report.c writes into the page. Loads are percentages of the original's.

interface RankedReading {
  value: number;
  unit: string;
  source: string;
  quality: string;
  low?: number; // of an estimate
  high?: number;
}

// Holds a reading under its name, or with "_estimate" after it.
type Readings<Name extends string> = { [key in Name | `${Name}_estimate`]?: RankedReading };

interface MachineLevel extends Readings<"power" | "efficiency"> {
  level_pct: number;
  of_maximum_pct: number | null;
  throughput_pct: number | null;
  load_pct: number | null; // where it lies on the axis
  reached: boolean;
  disturbed: boolean;
  power_error_pct: number | null;
}

interface RankedMachine extends Readings<"score"> {
  name: string;
  model_name: string;
  cpus: number | null;
  max_throughput_pct: number | null;
  levels: MachineLevel[];
  best_level: number | null; // an index
}

interface LoadRange {
  from_pct: number;
  to_pct: number;
  winner: string | null;
  verdict: "least-power" | "only-one" | "too-close";
}

interface Ranking {
  profile: string | null;
  machines: RankedMachine[];
  ranges: LoadRange[];
  best_score: string | null;
  warnings: string[];
}
