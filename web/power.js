// Which meters tell a recording's power, the widest first.
import { firstOf, scopeOf } from "./model.js";

/** Each part's label, and its meters by preference: a counter's rate misses nothing. */
const POWER_PARTS = [
  ["system", "system.energy_j", "system.power_w"],
  ["platform", "system.platform_energy_j", "system.platform_power_w"],
  ["wall, by model", "system.wall_energy_estimate_j", "system.wall_power_estimate_w"],
  ["packages", "system.package_power_w"],
  ["", "package*.energy_j", "package*.power_w"],
  ["DRAM", "system.dram_energy_j", "system.dram_power_w"],
];

/** @param {Recording} recording */
export function powersOf(recording) {
  const parts = POWER_PARTS.flatMap(([label, ...names]) => {
    const meters = firstOf(recording, ...names);
    return meters.map((meter) => ({ meter, label: label || scopeOf(meter) }));
  });

  // A lone package that is all of the first part would be the same line again.
  const packages = parts.filter(({ meter }) => meter.family.startsWith("package*"));
  const isRepeated = packages.length === 1 && packages[0].meter.mean > 0.99 * parts[0].meter.mean;
  if (isRepeated && parts[0] !== packages[0]) return parts.filter((part) => part !== packages[0]);
  if (parts.length > 0) return parts;

  const chosen = recording.summary.power_w?.meters ?? [];
  const others = [...recording.meters.values()].filter((meter) => meter.shownUnit === "W");
  others.sort((a, b) => Number(chosen.includes(b.name)) - Number(chosen.includes(a.name)));
  return others.slice(0, 8).map((meter) => ({ meter, label: meter.name }));
}
