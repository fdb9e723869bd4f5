"""Derives the exponents in src/client/slowdown.c from the rows that noise_runs.py stored.

    python3 bench/noise_fit.py DIRECTORY

Each program is centred on its own mean and scaled by its own spread, so that all count equally. The
clock's exponent is not fitted: it varies too little on a host, and 1 is right for code that is not
waiting for memory.
"""

import math
import statistics
import sys
from pathlib import Path

from noise_runs import FITTED, HELD_OUT, Row, read_rows

CAUSES = ("core", "cache", "memory")
NEEDED = ("core_contention_pct", "cache_contention_pct", "mem_latency_ns", "clock_mhz")


def logarithms(row: Row) -> list[float]:
    """Of the terms of slowdown_estimate(), and then of the run's cycles."""
    core, cache, latency, clock = (row[f"system.{name}"] for name in NEEDED)
    cycles = row["cmd.cpu_s"] * clock
    return [core / 100, core / 100 * cache / 100, math.log(latency), math.log(cycles)]


def standardised(rows: list[Row], program: str) -> list[list[float]]:
    complete = (row for row in rows if all(f"system.{name}" in row for name in NEEDED))
    points = [logarithms(row) for row in complete if row["program"] == program]
    means = [statistics.mean(column) for column in zip(*points)]
    spread = statistics.stdev(point[-1] for point in points)
    return [[(value - mean) / spread for value, mean in zip(point, means)] for point in points]


def least_squares(points: list[list[float]]) -> list[float]:
    """Non-negative, by coordinate descent on the normal equations."""
    columns = range(len(CAUSES) + 1)
    sums = [[sum(point[i] * point[j] for point in points) for j in columns] for i in columns]
    slopes = [0.0] * len(CAUSES)
    for _ in range(1000):
        for i, products in enumerate(sums[:-1]):
            explained = sum(slope * product for slope, product in zip(slopes, products))
            slopes[i] = max(slopes[i] + (products[-1] - explained) / products[i], 0)
    return slopes


def main(directory: Path) -> None:
    rows = read_rows(directory)
    fits = {name: standardised(rows, name) for name in FITTED + HELD_OUT}
    fits["shared"] = [point for name in FITTED for point in fits[name]]
    for name, points in fits.items():
        pairs = zip(CAUSES, least_squares(points))
        print(f"{name:10}", *(f"{cause} {slope:.2f}" for cause, slope in pairs), sep="  ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
