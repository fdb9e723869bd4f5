"""Measures the power models' errors on data that they were not fitted to, through the real binary.

The published measurements are written as recordings. For the built-in model, the coefficients are
derived again without the machine under test, and given to prony as a model's file.
"""

import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Sequence

import power_data
from power_data import Server, grouped
from power_derive import KNOTS, Derivation

Report = dict[str, Any]

WALL, PACKAGES = "system.platform_power_w", "system.power_w"
CLOCK = ("clock_mhz",)
COUNTERS = ("instructions_per_s", "cache_misses_per_s")


@dataclass
class Trials:
    prony: Path
    data: Path
    scratch: Path
    files: int = 0

    def save(self, text: str, suffix: str) -> Path:
        self.files += 1
        path = self.scratch / f"{self.files}.{suffix}"
        path.write_text(text)
        return path

    def recording(self, server: Server, meter: str, inputs: Sequence[str] = ()) -> Path:
        """A column of the last package tells how many there are."""
        names = [
            "time_s",
            "system.busy_pct",
            meter,
            *inputs,
            f"package{server.packages - 1}.temp_c",
        ]
        lines = [f'# machine,"{server.processor}",{server.cpus}', ",".join(names)]
        for row, point in enumerate(server.points):
            given = (getattr(point, name) for name in inputs)
            cells = [10 * row, 100 * point.busy, point.watts, *given, 0]
            lines.append(",".join("" if cell is None else str(cell) for cell in cells))
        return self.save("\n".join(lines) + "\n", "csv")

    def model(self, *argv: object) -> Report:
        words = [str(word) for word in (self.prony, "model", "--json", *argv)]
        report: Report = json.loads(subprocess.check_output(words))
        return report

    def model_file(self, derivation: Derivation, server: Server) -> Path:
        """What the built-in model would be on this machine, with this derivation."""
        listed, similar, _ = derivation.ranges().values()
        low, high = listed if derivation.tables.is_listed(server) else similar
        return self.curve_file(derivation, server, derivation.tables.rated_w(server), low, high)

    def unnamed_model_file(self, derivation: Derivation, server: Server) -> Path:
        """The same in a guest that has all its CPUs, and sees only their microarchitecture."""
        _, similar, average = derivation.ranges().values()
        thread_w = derivation.tables.similar_thread_w(server)
        tdp_w = (thread_w or derivation.tables.average.thread_w) * server.cpus
        return self.curve_file(derivation, server, tdp_w, *(similar if thread_w else average))

    def curve_file(
        self, derivation: Derivation, server: Server, tdp_w: float, low: float, high: float
    ) -> Path:
        watts = [tdp_w * ratio for ratio in derivation.curve()]
        document = {
            "prony_model": 1,
            "processor": server.processor,
            "cpus": server.cpus,
            "measured": "wall",
            "seen": {"busy_pct": [0, 100]},
            "busy_pct": [100 * knot for knot in KNOTS],
            "curves": [{"watts": watts, "error_pct": 0, "low": low, "high": high}],
        }
        return self.save(json.dumps(document), "json")

    def default_held_out(
        self, servers: Sequence[Server], meter: str, named: bool = True
    ) -> dict[str, Report]:
        """Each machine is left out together with any other that has its processor."""
        derivation, reports = Derivation.from_data(self.data), {}
        for same in grouped(servers, lambda server: server.processor).values():
            make_file = self.model_file if named else self.unnamed_model_file
            model = make_file(derivation.without(same[0]), same[0])
            for server in same:
                recording = self.recording(at_least_two_rows(server), meter)
                reports[server.name] = self.model("check", "--model", model, recording)
        return reports

    def default_on_specpower(self) -> Report:
        results = power_data.specpower(self.data, "curves")
        return self.model("check", *(self.recording(result, WALL) for result in results))

    def fitted_held_out(self, server: Server, meter: str, inputs: Sequence[str]) -> Report:
        """Each workload is checked with a model that was fitted to the others. Idling is not a
        workload, and is always among those."""
        recordings = {
            workload: self.recording(replace(server, points=points), meter, inputs)
            for workload, points in grouped(server.points, lambda point: point.workload).items()
        }
        model, reports = self.save("", "json"), []
        for held_out in [workload for workload in recordings if workload != "idle"]:
            others = (path for workload, path in recordings.items() if workload != held_out)
            self.model("fit", "-o", model, *others)
            reports.append(self.model("check", "--model", model, recordings[held_out]))
        return {
            "worst_error_pct": max(report["mean_error_pct"] for report in reports),
            "workload_error_pct": mean_of(reports, "mean_error_pct"),
            **{key: pooled(reports, key) for key in ("mean_error_pct", "in_range_pct")},
        }


def at_least_two_rows(server: Server) -> Server:
    """An idle server has one mean, and one row covers no time."""
    return server if len(server.points) > 1 else replace(server, points=server.points * 2)


def mean_of(reports: Sequence[Report], key: str) -> float:
    return fmean(report[key] for report in reports)


def pooled(reports: Sequence[Report], key: str) -> float:
    """The mean over all samples."""
    return fmean([report[key] for report in reports], [report["samples"] for report in reports])
