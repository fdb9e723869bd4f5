"""the adjusted CPU time and the slowdown of single stat runs, in batches over an hour"""

import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Sequence

from harness import Estimate, judge, need, note, program, rate, words
from noise_runs import FITTED, HELD_OUT, Row, add_batch, hogs, read_rows, victims

BATCHES, BATCH_PERIOD_S = 10, 420
NOISY = 0.06
METERS = (
    "cmd.cpu_s",
    "cmd.wall_s",
    "system.core_contention_pct",
    "system.cache_contention_pct",
    "system.mem_latency_ns",
    "system.clock_mhz",
)


def collect() -> list[Row]:
    """NOISE_RUNS names a directory for the rows. If it has some, nothing is run."""
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(os.environ.get("NOISE_RUNS", scratch))
        if not read_rows(directory):
            need("xz-utils", "bzip2", "zstd", "sqlite3", "stress-ng")
            start = time.monotonic()
            for batch in range(BATCHES):
                time.sleep(max(start + batch * BATCH_PERIOD_S - time.monotonic(), 0))
                add_batch(directory)
        return read_rows(directory)


def with_estimates(rows: list[Row]) -> list[Row]:
    lines = "".join(" ".join(str(row.get(name, "nan")) for name in METERS) + "\n" for row in rows)
    command = words([program("estimate_slowdown"), *METERS])
    output = subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout
    for row, line in zip(rows, output.splitlines()):
        factor, least, most = map(float, line.split())
        cpu_s = row["cmd.cpu_s"]
        row.update(factor=factor, adjusted=cpu_s / factor, low=cpu_s / most, high=cpu_s / least)
    return [row for row in rows if not math.isnan(row["factor"])]


def bootstrap(rows: list[Row], statistic: Callable[[list[Row]], float]) -> Estimate:
    """Resamples whole batches, since the runs of one share the host's state."""
    batches = [[row for row in rows if row["batch"] == each] for each in batches_of(rows)]
    chooser = random.Random(1)
    samples = (chooser.choices(batches, k=len(batches)) for _ in range(200))
    values = sorted(statistic([row for batch in sample for row in batch]) for sample in samples)
    return Estimate(statistic(rows), values[5], values[-6])


def batches_of(rows: list[Row]) -> list[int]:
    return sorted({row["batch"] for row in rows})


def spread(rows: list[Row], name: str, key: str) -> float:
    values = [row[key] for row in rows if row["program"] == name]
    mean = statistics.fmean(values)
    return math.sqrt(statistics.fmean((value / mean - 1) ** 2 for value in values))


def remaining(rows: list[Row], names: Sequence[str]) -> list[float]:
    return [spread(rows, name, "adjusted") / spread(rows, name, "cmd.cpu_s") for name in names]


def runs_in_range(rows: list[Row], name: str) -> list[bool]:
    """The quiet time is that of the least slowed twentieth of the runs, which need little help."""
    runs = sorted(
        (row for row in rows if row["program"] == name), key=lambda row: float(row["factor"])
    )
    quiet_s = statistics.median(row["adjusted"] for row in runs[: len(runs) // 20 + 1])
    return [row["low"] <= quiet_s <= row["high"] for row in runs]


def judge_programs(rows: list[Row]) -> None:
    noisy = [name for name in HELD_OUT if spread(rows, name, "cmd.cpu_s") >= NOISY]
    if noisy:
        median = bootstrap(rows, lambda some: statistics.median(remaining(some, noisy)))
        judge(f"adjusted over raw spread, median of {len(noisy)} programs", median, at_most=0.6)
    else:
        note("no program varied by 6%: the host was too calm to tell")
    worst = bootstrap(rows, lambda some: max(remaining(some, FITTED + HELD_OUT)))
    judge("the same for the worst program", worst, at_most=1.05)
    hits = [hit for name in HELD_OUT for hit in runs_in_range(rows, name)]
    covered = rate(sum(hits), len(hits))
    judge(f"of {len(hits)} ranges, those with the quiet time", covered, at_least=0.9 * len(hits))
    for name in FITTED + HELD_OUT:
        raw, adjusted = (spread(rows, name, key) for key in ("cmd.cpu_s", "adjusted"))
        note(
            f"{name} ({'fitted' if name in FITTED else 'held out'}): {raw:.1%} raw, {adjusted:.1%}"
            f" adjusted; {statistics.mean(runs_in_range(rows, name)):.0%} in range"
        )


def added_pct(rows: list[Row], victim: str, hog: str, key: str) -> float:
    """Beside the hog, over the same figure with none: the host is never quiet."""
    beside, alone = (
        statistics.geometric_mean(
            row[key] for row in rows if row["program"] == victim and row["hog"] == neighbour
        )
        for neighbour in (hog, "none")
    )
    return 100 * (beside / alone - 1)


def judge_hog(rows: list[Row], victim: str, hog: str) -> None:
    true, reported = (added_pct(rows, victim, hog, key) for key in ("cmd.cpu_s", "factor"))
    error = bootstrap(
        rows,
        lambda some: added_pct(some, victim, hog, "factor")
        - added_pct(some, victim, hog, "cmd.cpu_s"),
    )
    limit = round(max(abs(true) / 3, 5), 1)
    name = f"{victim} beside {hog}: {reported:.0f}% reported for {true:.0f}%; error in points"
    judge(name, error, at_least=-limit, at_most=limit)


def run() -> None:
    stored = collect()
    rows = with_estimates(stored)
    minutes = (rows[-1]["time"] - rows[0]["time"]) / 60
    note(f"{len(rows)} runs in {len(batches_of(rows))} batches over {minutes:.0f} minutes")
    judge_programs([row for row in rows if "hog" not in row])
    again = with_estimates([dict(row) for row in stored * 2])[len(rows) :]
    settled = bootstrap(again, lambda some: statistics.median(remaining(some, HELD_OUT)))
    note(f"the median with the quiet levels known from the start: {settled}")
    for victim in victims():
        for hog in list(hogs())[1:]:
            judge_hog([row for row in rows if "hog" in row], victim, hog)
