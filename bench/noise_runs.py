"""Runs real programs under prony stat, and stores each run as a row for refitting models.

    python3 bench/noise_runs.py DIRECTORY [ROUNDS [HOG_ROUNDS]]   adds one batch to DIRECTORY
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Sequence

from background import running
from harness import PRONY, Word, program, usage_of

Row = dict[str, Any]

SQL = (
    "create table t(k, v); with recursive n(i) as (select 1 union all select i + 1 from n"
    " where i < 150000) insert into t select i * 7919 % 100003, hex(i * 31) from n;"
    " create index x on t(v); select count(distinct k) from t"
)
PERL = "$n{$_}++ for split; END { print scalar keys %n }"

# The shared coefficients are fitted to the first set, and judged on the second.
FITTED = ("xz", "sort", "perl", "gzip")
HELD_OUT = ("gcc", "python", "sqlite3", "bzip2", "zstd -T2")


def write_inputs(folder: Path) -> None:
    chooser = random.Random(1)
    letters = "etaoinshrdlucmfw"
    terms = ["".join(chooser.choices(letters, k=chooser.randint(2, 9))) for _ in range(20000)]
    text = "".join(" ".join(chooser.choices(terms, k=8)) + "\n" for _ in range(300000))
    for name, size in ("small", 450000), ("medium", 3500000), ("large", len(text)):
        (folder / name).write_text(text[:size])
    body = (
        "int s = 0; for (int i = 0; i < n; i++) s += a[i] % {0} ? a[i] * {0} : s / {0}; return s;"
    )
    functions = (f"int f{i}(int *a, int n) {{ {body.format(i)} }}\n" for i in range(3, 70))
    (folder / "code.c").write_text("".join(functions))


def real_programs(folder: Path) -> dict[str, list[Word]]:
    """Each takes 0.1 to 0.4 s. The inputs must be in the folder."""
    return {
        "xz": ["xz", "-6", "-T1", "-c", folder / "small"],
        "sort": ["env", "LC_ALL=C", "sort", "--parallel=1", folder / "large"],
        "perl": ["perl", "-ne", PERL, folder / "medium", folder / "medium"],
        "gzip": ["gzip", "-c", folder / "medium"],
        "gcc": ["gcc", "-O2", "-c", "-o", os.devnull, folder / "code.c"],
        "python": ["/usr/bin/python3", "-c", "d = {str(i): i for i in range(500000)}"],
        "sqlite3": ["sqlite3", ":memory:", SQL],
        "bzip2": ["bzip2", "-c", folder / "medium"],
        "zstd -T2": ["zstd", "-5", "-T2", "-B2M", "-c", folder / "large"],
    }


def victims() -> dict[str, list[Word]]:
    return {
        "pointer chase": [program("random_chase"), 128 << 10, 1000000],
        "triad": [program("memory_stream"), "triad", 30],
    }


def hogs() -> dict[str, list[Word]]:
    return {
        "none": [],
        "read-only stream": [program("memory_stream"), "read", 10000],
        "stress-ng --stream": ["stress-ng", "--quiet", "--stream", 1, "--timeout", 60],
        "memset": [program("memory_stream"), "memset", 10000],
    }


def stat_meters(*command: Word) -> dict[str, dict[str, Any]]:
    with tempfile.NamedTemporaryFile("r") as report:
        usage_of(PRONY, "stat", "--json", "-o", report.name, "--", *command)
        return dict(json.loads(Path(report.name).read_text())["meters"])


def row_of(name: str, command: Sequence[Word], **labels: Any) -> Row:
    meters = stat_meters(*command)
    estimate = meters.get("cmd.adjusted_cpu_estimate_s", {})
    values = {meter: reading["value"] for meter, reading in meters.items()}
    bounds = {end: estimate.get(end) for end in ("low", "high")}
    return {"program": name, "time": time.time(), **labels, **bounds, **values}


def program_rows(commands: dict[str, list[Word]], rounds: int) -> list[Row]:
    return [row_of(name, command) for _ in range(rounds) for name, command in commands.items()]


def hog_rows(commands: dict[str, list[Word]], rounds: int) -> list[Row]:
    rows = []
    for turn in range(rounds):
        for hog, argv in hogs().items():
            with running(*argv, stderr=subprocess.DEVNULL) if argv else nullcontext():
                time.sleep(0.4 if argv else 0)
                rows += [row_of(name, run, hog=hog, turn=turn) for name, run in commands.items()]
    return rows


def add_batch(directory: Path, rounds: int = 20, hog_rounds: int = 2) -> None:
    """The fitted programs also run beside the hogs: a host alone varies the latency too little."""
    batch = int(time.time())
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        commands = real_programs(Path(folder))
        beside_hogs = victims() | {name: commands[name] for name in FITTED}
        rows = program_rows(commands, rounds) + hog_rows(beside_hogs, hog_rounds)
    directory.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"batch": batch, **row}) + "\n" for row in rows)
    (directory / f"{batch}.jsonl").write_text("".join(lines))


def read_rows(directory: Path) -> list[Row]:
    paths = sorted(directory.glob("*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


if __name__ == "__main__":
    add_batch(Path(sys.argv[1]), *map(int, sys.argv[2:]))
