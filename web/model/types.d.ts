// What tools/model/check.c writes into the page.

interface Agreement {
  samples: number;
  mean_error_pct: number;
  in_range_pct: number;
  bias_pct: number;
  power_w: number;
  power_estimate_w: number;
}

interface CheckedFile extends Agreement {
  file: string;
  meter: string;
  model_name: string;
}

interface ModelCheck extends Agreement {
  model: string;
  files: CheckedFile[];
  warnings: string[];
  // Seconds so far, percent busy, and the watts: measured, estimated, lowest and highest.
  points: [number, number, number, number, number, number][];
}
