"""Derives the built-in power model from published measurements, and writes its tables.

    python3 bench/power_derive.py DATA_DIRECTORY

docs/model.md describes the data and the method.
"""

import math
import re
import sys
import textwrap
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, linear_regression, median, median_low, mode, stdev
from typing import Callable, Optional, Sequence

import power_data
from power_data import Point, Server, grouped

ROOT = Path(__file__).resolve().parent.parent
KNOTS = (0, 0.05, 0.125, 0.25, 0.5, 0.75, 1)  # as in src/source/energy/power_curve.h
FAMILIES = ("xeon", "epyc", "opteron", "ryzen", "atom", "celeron", "pentium", "core")

# The 95th percentile of Student's t, by degrees of freedom.
STUDENT_95 = {4: 2.132, 5: 2.015}
NORMAL_95 = 1.645

Curve = list[float]  # watts for each watt of TDP, at each of the KNOTS
Spread = tuple[float, float]  # how far the truth may be below and above, in natural logarithms


def part_key(name: str) -> Optional[tuple[str, str]]:
    """The family and the part number, by the rule of src/machine/tdp.c."""
    words = re.findall(r"[a-z0-9.+-]+", name.lower().split("@")[0])
    family = next((family for family in FAMILIES if family in words), None)
    for word, following in zip(words, [*words[1:], ""]):
        part = re.sub(r"^i\d-", "", word).replace("-", "")
        if family and sum(map(str.isdigit, part)) >= 3:
            return family, part + (following if re.fullmatch(r"v[2-6]|he|ee|se", following) else "")
    return None


def interpolate(xs: Sequence[float], ys: Sequence[float], x: float) -> float:
    i = max(i for i in range(len(xs) - 1) if xs[i] <= x)
    return ys[i] + (ys[i + 1] - ys[i]) * (x - xs[i]) / (xs[i + 1] - xs[i])


def semideviations(errors: Sequence[tuple[float, float]]) -> Spread:
    """Of (error, weight) pairs, for each side of 0. With no skew, both are the root mean square."""
    total = sum(weight for _, weight in errors)
    below, above = (
        math.sqrt(
            2 * sum(weight * error**2 for error, weight in errors if error * sign > 0) / total
        )
        for sign in (-1, 1)
    )
    return below, above


@dataclass
class Typical:
    """The TDP of a microarchitecture's processors."""

    package_w: float
    thread_w: float


def typical_of(servers: Sequence[Server]) -> Typical:
    tdps = [(server.tdp_w or 0, server.cpus / server.packages) for server in servers]
    return Typical(median(tdp for tdp, _ in tdps), median(tdp / threads for tdp, threads in tdps))


class Tables:
    """What does not depend on the wall-metered machines."""

    def __init__(self, data: Path):
        results = power_data.specpower(data, "endpoints")
        self.tdps = self.unambiguous_tdps(power_data.tdp_list(data))
        self.suffix_tdps = self.tdps_by_suffix()
        self.threads = self.threads_by_part([*results, *power_data.ec2_metal(data)])
        self.spec_curve = self.median_curve(power_data.specpower(data, "curves"))

        # Arm's vendors publish no TDP, so theirs is the one that explains the power at full load.
        for result in results:
            if result.microarchitecture.startswith("Neoverse"):
                result.tdp_w = result.points[-1].watts / self.spec_curve[-1] / result.packages

        # A processor counts once, however many results it has.
        rated = [result for result in results if result.tdp_w and result.microarchitecture]
        by_part = grouped(rated, lambda result: str(part_key(result.processor) or result.processor))
        parts = [same[0] for same in by_part.values()]
        self.parts = grouped(parts, lambda part: part.microarchitecture)
        self.typical = {name: typical_of(same) for name, same in sorted(self.parts.items())}
        self.average = Typical(
            median(typical.package_w for typical in self.typical.values()),
            median(typical.thread_w for typical in self.typical.values()),
        )

    @staticmethod
    def unambiguous_tdps(listed: list[tuple[str, float]]) -> dict[tuple[str, str], int]:
        found = defaultdict(list)
        for name, watts in listed:
            if (key := part_key(name)) and "." not in key[1] and watts >= 2:
                found[key].append(round(watts))
        return {key: median_low(all) for key, all in found.items() if max(all) <= 1.25 * min(all)}

    def tdps_by_suffix(self) -> dict[tuple[str, str], int]:
        """The letters that end a laptop or desktop part's number give its class of TDP."""
        found = defaultdict(list)
        for (family, part), watts in self.tdps.items():
            if family in ("core", "ryzen") and (match := re.fullmatch(r"\d+([a-z]+)", part)):
                found[family, match[1]].append(watts)
        return {key: median_low(all) for key, all in found.items() if len(all) >= 5}

    def threads_by_part(self, servers: list[Server]) -> dict[tuple[str, str], int]:
        found = defaultdict(list)
        for server in servers:
            if (key := part_key(server.processor)) and key in self.tdps:
                found[key].append(server.cpus // server.packages)
        return {key: mode(counts) for key, counts in found.items()}

    @staticmethod
    def median_curve(results: list[Server]) -> Curve:
        loads = [point.busy for point in results[0].points]
        medians = [
            median(r.points[i].watts / r.tdp_w / r.packages for r in results if r.tdp_w)
            for i in range(len(loads))
        ]
        return [interpolate(loads, medians, knot) for knot in KNOTS]

    def is_listed(self, server: Server) -> bool:
        return part_key(server.processor) in self.tdps

    def rated_w(self, server: Server) -> float:
        """The TDP of all its packages."""
        key = part_key(server.processor)
        if key and key in self.tdps:
            return self.tdps[key] * server.packages
        return self.typical[server.microarchitecture].package_w * server.packages

    def similar_thread_w(self, server: Server) -> Optional[float]:
        typical = self.typical.get(server.microarchitecture)
        return typical.thread_w if typical else None

    def tdp_spreads(self) -> tuple[Spread, Spread]:
        """The error of a TDP per thread that is guessed from the other processors of the same
        microarchitecture, and that of one guessed from nothing."""
        known, unknown = [], []
        for same in self.parts.values():
            for part in same:
                thread_w = typical_of([part]).thread_w
                unknown.append((math.log(thread_w / self.average.thread_w), 1 / len(same)))
                if others := [other for other in same if other is not part]:
                    known.append((math.log(thread_w / typical_of(others).thread_w), 1 / len(same)))
        return semideviations(known), semideviations(unknown)


def with_wall_power(data: Path, runs: Sequence[Server]) -> list[Server]:
    """One machine for each processor. RAPL's power becomes wall power by the line that relates the
    two on nx12."""
    rapl, wall = (
        [point.watts for point in power_data.nx12(data, *columns).points]
        for columns in (("package_w", "dram_w"), ("platform_w",))
    )
    slope, offset = linear_regression(rapl, wall)
    return [
        replace(
            same[0],
            points=[Point(p.busy, offset + slope * p.watts) for run in same for p in run.points],
        )
        for same in grouped(runs, lambda run: run.processor).values()
    ]


@dataclass
class Derivation:
    """The curve and its ranges, from some real machines."""

    tables: Tables
    metered: list[Server]
    inferred: list[Server]  # their wall power comes from RAPL, so they do not set the range

    @staticmethod
    def from_data(data: Path) -> "Derivation":
        tables = Tables(data)
        listed = [run for run in power_data.ec2_metal(data) if tables.is_listed(run)]
        return Derivation(tables, power_data.wall_metered(data), with_wall_power(data, listed))

    def without(self, held_out: Server) -> "Derivation":
        metered, inferred = (
            [server for server in servers if server.processor != held_out.processor]
            for servers in (self.metered, self.inferred)
        )
        return Derivation(self.tables, metered, inferred)

    def curve(self) -> Curve:
        """Regresses real power on SPECpower's. Each tenth of each machine's load is one point."""
        tuned, real = [], []
        for server in self.metered + self.inferred:
            for points in grouped(server.points, lambda point: f"{point.busy:.1f}").values():
                busy = median(point.busy for point in points)
                tuned.append(interpolate(KNOTS, self.tables.spec_curve, busy))
                real.append(median(point.watts for point in points) / self.tables.rated_w(server))
        slope, offset = linear_regression(tuned, real)
        return [round(offset + slope * watts, 3) for watts in self.tables.spec_curve]

    def spread(self) -> Spread:
        """A 90% prediction interval for a new machine, from the errors on each one when it is left
        out of the fit. The machines, and not their samples, are the independent observations."""
        errors = []
        for server in self.metered:
            curve, rated_w = self.without(server).curve(), self.tables.rated_w(server)
            for point in server.points:
                estimate_w = rated_w * interpolate(KNOTS, curve, point.busy)
                errors.append((math.log(point.watts / estimate_w), 1 / len(server.points)))
        below, above = semideviations(errors)
        quantile = STUDENT_95[len(self.metered) - 1]
        return quantile * below, quantile * above

    def guessed_top(self, thread_w: Callable[[Server], Optional[float]], above: float) -> float:
        """The top of the range, as a logarithm, from the errors of a guessed TDP per thread on the
        real machines. SPECpower's processors have more threads for each watt, so it is biased."""
        errors = [
            math.log(self.tables.rated_w(server) / server.cpus / guess)
            for server in self.metered + self.inferred
            if (guess := thread_w(server))
        ]
        return fmean(errors) + math.hypot(above, NORMAL_95 * stdev(errors))

    def ranges(self) -> dict[str, tuple[float, float]]:
        """As multiples of the estimate, for each way of finding the TDP."""
        below, above = self.spread()
        ranges = {"TDP_BY_NAME": (below, above)}
        guesses: dict[str, Callable[[Server], Optional[float]]] = {
            "TDP_OF_SIMILAR_PROCESSORS": self.tables.similar_thread_w,
            "TDP_OF_ANY_PROCESSOR": lambda _: self.tables.average.thread_w,
        }
        for (basis, guess), spread in zip(guesses.items(), self.tables.tdp_spreads()):
            ranges[basis] = (
                math.hypot(below, NORMAL_95 * spread[0]),
                max(math.hypot(above, NORMAL_95 * spread[1]), self.guessed_top(guess, above)),
            )
        return {
            basis: (round(math.exp(-down), 2), round(math.exp(up), 2))
            for basis, (down, up) in ranges.items()
        }


HEADING = (
    "/* Generated by bench/power_derive.py. docs/model.md has the method and the credits. */\n"
)


def curve_source(derivation: Derivation) -> str:
    curve, ranges = ", ".join(map(str, derivation.curve())), derivation.ranges()
    return (
        f'{HEADING}#include "source/energy/default_curve.h"\n\n'
        f"const double watts_per_tdp[CURVE_KNOTS] = {{{curve}}};\n\n"
        "const struct bounds default_ranges[TDP_BASES] = {\n"
        + "".join(f"    [{basis}] = {{{low}, {high}}},\n" for basis, (low, high) in ranges.items())
        + "};\n"
    )


def part_rows(numbers: dict[tuple[str, str], int]) -> str:
    groups = defaultdict(list)
    for (family, part), number in sorted(numbers.items()):
        groups[family, number].append(part)
    rows = []
    for (family, number), parts in sorted(groups.items()):
        start = f'    {{"{family}", {number}, '
        lines = textwrap.wrap(" ".join(parts), 95 - len(start))
        rows.append(start + '"' + f' "\n{" " * len(start)}"'.join(lines) + '"},\n')
    return "".join(rows) + "    {0},\n"


def tdp_source(tables: Tables) -> str:
    typical = "".join(
        f'    {{"{name}", {tdp.package_w:.0f}, {tdp.thread_w:.2f}}},\n'
        for name, tdp in tables.typical.items()
    )
    return (
        f'{HEADING}#include "machine/tdp_table.h"\n\n#include <stddef.h>\n\n'
        "/* clang-format off */\n"
        f"const struct typical_tdp typical_tdps[] = {{\n{typical}"
        f"    {{NULL, {tables.average.package_w:.0f}, {tables.average.thread_w:.2f}}},\n}};\n\n"
        f"const struct part_list threads_by_part[] = {{\n{part_rows(tables.threads)}}};\n\n"
        f"const struct part_list watts_by_suffix[] = {{\n{part_rows(tables.suffix_tdps)}}};\n\n"
        f"const struct part_list watts_by_part[] = {{\n{part_rows(tables.tdps)}}};\n"
        "/* clang-format on */\n"
    )


def generated_files(data: Path) -> dict[Path, str]:
    derivation = Derivation.from_data(data)
    return {
        ROOT / "src/machine/tdp_table.c": tdp_source(derivation.tables),
        ROOT / "src/source/energy/default_curve.c": curve_source(derivation),
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for path, text in generated_files(Path(sys.argv[1])).items():
        path.write_text(text)
