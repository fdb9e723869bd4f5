// What tools/replay/sweep_report.c writes into the page.

interface SweepReading {
  value: number;
  source: string;
  quality: string;
  low?: number; // of an estimate
  high?: number;
}

interface SweepLevel {
  percent: number;
  reached: boolean;
  rate: number | null; // units of work per second
  power: SweepReading | null;
  energy: SweepReading | null; // per unit of work
  powerError: number | null; // percent
}

interface Sweep {
  profile: string;
  machine: string;
  workUnit: string;
  levels: SweepLevel[];
  warnings: string[];
}
