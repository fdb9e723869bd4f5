"""Reads the published power measurements that docs/model.md lists, from one directory."""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterable, Optional, TypeVar

Row = dict[str, str]
Item = TypeVar("Item")

CLOUDSUITE = {
    "opteron-6140": ("AMD Opteron(tm) Processor 6140", "K10"),
    "xeon-e5-2650": ("Intel(R) Xeon(R) CPU E5-2650 0 @ 2.00GHz", "Sandy Bridge-EP"),
    "xeon-x5650": ("Intel(R) Xeon(R) CPU X5650 @ 2.67GHz", "Westmere-EP"),
}
MICROBENCHMARKS = ("disk", "network")
IDLE_SERVERS = {"genoa0": ("Zen 4", 2), "snr0": ("Tremont", 1)}

# The SPECpower tables name no microarchitecture for these.
OLD_MICROARCHITECTURES = {
    r"Xeon.* [ELWX]55\d\d": "Nehalem-EP",
    r"Xeon.* [ELWX]56\d\d": "Westmere-EP",
    r"Opteron.* (23|24|41|61|83|84)\d\d": "K10",
    r"Opteron.* (42|43|62|63)\d\d": "Bulldozer",
}


@dataclass
class Point:
    busy: float  # from 0 to 1
    watts: float
    workload: str = ""
    clock_mhz: Optional[float] = None
    instructions_per_s: Optional[float] = None
    cache_misses_per_s: Optional[float] = None


@dataclass
class Server:
    name: str
    processor: str
    microarchitecture: str
    packages: int
    cpus: int
    points: list[Point] = field(repr=False)
    tdp_w: Optional[float] = None  # where the source gives it


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def cloudsuite(data: Path) -> list[Server]:
    """Wall power under the CloudSuite applications."""
    servers = []
    for name, (processor, microarchitecture) in CLOUDSUITE.items():
        rows = read_rows(data / f"cloudsuite-{name}.csv")
        points = [
            Point(
                float(row["busy_pct"]) / 100,
                float(row["wall_w"]),
                row["workload"],
                instructions_per_s=float(row["instructions"]),
                cache_misses_per_s=float(row["llc_load_misses"]),
            )
            for row in rows
            if row["workload"] not in MICROBENCHMARKS
        ]
        servers.append(Server(name, processor, microarchitecture, 2, int(rows[0]["cpus"]), points))
    return servers


def nx12(data: Path, *power_columns: str) -> Server:
    points = [
        Point(
            float(row["busy_cpus"]) / 32,
            sum(float(row[column]) for column in power_columns),
            row["workload"],
            float(row["clock_cap_mhz"]) if row["clock_cap_mhz"] else None,
            float(row["instructions_per_s"]),
            float(row["cache_misses_per_s"]),
        )
        for row in read_rows(data / "kepler-nx12.csv")
        if row["steady"] == "1" and row["workload"] != "sctp-failed"
    ]
    return Server("nx12", "Intel(R) Xeon(R) CPU E5-2667 v3 @ 3.20GHz", "Haswell-EP", 2, 32, points)


def wall_metered(data: Path) -> list[Server]:
    idle = [
        Server(
            row["machine"],
            row["cpu"],
            *IDLE_SERVERS[row["machine"]],
            int(row["threads"]),
            [Point(float(row["busy_pct"]) / 100, float(row["wall_w"]))],
        )
        for row in read_rows(data / "idle-servers.csv")
    ]
    return [*cloudsuite(data), nx12(data, "platform_w"), *idle]


def ec2_metal(data: Path) -> list[Server]:
    """RAPL's power, of the packages and DRAM."""
    runs = grouped(read_rows(data / "ec2-metal.csv"), lambda row: row["machine"])
    return [
        Server(
            name,
            rows[0]["cpu"],
            rows[0]["microarchitecture"],
            int(rows[0]["chips"]),
            int(rows[0]["threads"]),
            [
                Point(float(row["load_pct"]) / 100, float(row["package_w"]) + float(row["dram_w"]))
                for row in rows
            ],
        )
        for name, rows in runs.items()
    ]


def specpower(data: Path, table: str) -> list[Server]:
    """`table` is "curves", with 11 loads, or "endpoints", with two loads and more results."""
    servers = []
    for row in read_rows(data / f"specpower-{table}.csv"):
        old = (
            name for words, name in OLD_MICROARCHITECTURES.items() if re.search(words, row["cpu"])
        )
        loads = [load for load in range(0, 101, 10) if f"w{load}" in row]
        servers.append(
            Server(
                row["system"],
                row["cpu"],
                row["microarchitecture"] or next(old, ""),
                int(row["chips"]),
                int(row["threads"]),
                [Point(load / 100, float(row[f"w{load}"])) for load in loads],
                float(row["tdp_w"]) if row["tdp_w"] else None,
            )
        )
    return servers


def tdp_list(data: Path) -> list[tuple[str, float]]:
    rows = read_rows(data / "cpu-tdp.csv")
    return [
        (row["Name"], float(row["TDP"])) for row in rows if re.fullmatch(r"\d+\.?\d*", row["TDP"])
    ]
