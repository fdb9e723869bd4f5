"""prony profile: its cost and its disk against perf, and whether it ranks functions rightly"""

import json
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import (
    BUILD,
    PRONY,
    Trial,
    Word,
    against,
    interleave,
    judge,
    median,
    note,
    output_of,
    program,
    rate,
    ratio,
    usage_of,
    words,
)

RUNS = int(os.environ.get("RUNS", 20))
ROUNDS = 6
MACHINE_S = 30
PHASES = BUILD / "tests/profiled/phases"
PERF_RECORD = "perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock"
PYTHON = (
    "/usr/bin/python3",
    "-c",
    "for _ in range(20): sorted({str(n * n % 9973): n for n in range(200000)}.items())",
)


def report_of(*argv: Word) -> Any:
    command = words([PRONY, "profile", "--json", *argv])
    return json.loads(subprocess.run(command, check=True, capture_output=True).stderr)


def interruptions(scratch: Path) -> None:
    """The kernel takes a sample on the program's time, whoever asked for it."""

    def lost_pct(*wrapper: Word) -> Trial:
        command = words([*wrapper, program("interruptions"), 0.4])
        return lambda: float(subprocess.run(command, check=True, capture_output=True).stdout)

    perf = *PERF_RECORD, "-B", "--no-bpf-event", "-F", 999, "-o", scratch / "perf.data"
    ours = lost_pct(PRONY, "profile", "-o", scratch / "p.html")
    peers = lost_pct(*perf, "--call-graph", "dwarf"), lost_pct(*perf)
    bare, *others = interleave([lost_pct(), lost_pct(), ours, *peers], RUNS)
    again, profiled, dwarf, flat = (median([a - b for a, b in zip(pcts, bare)]) for pcts in others)
    judge("% more of a program's time lost to interruptions at 999 Hz", profiled, at_most=2)
    note(f"under perf record: {dwarf} with stacks, and {flat} without; A/A {again}")


def own_cpu(scratch: Path) -> None:
    def spent_ns(pid: int) -> int:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    shares = []
    command = PRONY, "profile", "-o", scratch / "p.html", PHASES, "split", ROUNDS + 2
    with subprocess.Popen(words(command), stderr=subprocess.DEVNULL) as profiler:
        time.sleep(1)
        for _ in range(ROUNDS):
            before_ns = spent_ns(profiler.pid)
            time.sleep(1)
            shares.append((spent_ns(profiler.pid) - before_ns) / 1e7)
    judge("prony's own % of a CPU, once symbols are read", median(shares), at_most=2)


def whole_machine(scratch: Path) -> None:
    """With every CPU busy, which gives the most samples. The cost includes reading the symbols."""
    if os.geteuid() != 0:
        return note("skipped -a, which needs root")
    command = PRONY, "profile", "-a", "--duration", f"{MACHINE_S}s", "-o", scratch / "p.html"

    def share_pct() -> float:
        spinner = words([PHASES, "first-until", time.monotonic() + MACHINE_S])
        spinners = [subprocess.Popen(spinner) for _ in os.sched_getaffinity(0)]
        usage = usage_of(*command)
        for process in spinners:
            process.wait()
        return 100 * usage.cpu_s / usage.wall_s

    shares = [share_pct() for _ in range(ROUNDS)]
    judge(f"% of a CPU for -a at 99 Hz, over {MACHINE_S} s", median(shares), at_most=1)


def time_and_disk(scratch: Path) -> None:
    page, data = scratch / "p.html", scratch / "perf.data"
    page_bytes: list[float] = []
    data_bytes: list[float] = []

    def ours() -> float:
        wall_s = usage_of(PRONY, "profile", "-o", page, *PYTHON).wall_s
        page_bytes.append(page.stat().st_size)
        return wall_s

    def perf() -> float:
        record = usage_of(*PERF_RECORD, "-F", 999, "--call-graph", "dwarf", "-o", data, *PYTHON)
        data_bytes.append(data.stat().st_size)
        return record.wall_s + usage_of("perf", "report", "--stdio", "-i", data).wall_s

    against(
        "from command to flame graph, against perf record and report", ours, perf, RUNS, "s", 0.6
    )
    judge("disk, against perf.data", ratio(page_bytes, data_bytes), at_most=0.1)
    note(f"{statistics.median(page_bytes):.0f} against {statistics.median(data_bytes):.0f} bytes")


def split() -> None:
    def first_pct() -> float:
        functions = report_of(PHASES, "split", 1)["functions"]
        total = {function["name"]: function["total"]["cpu_s"] for function in functions}
        return float(100 * total["first"] / total["main"])

    found = [first_pct() for _ in range(ROUNDS)]
    judge("% found for a function with 75%", median(found), at_least=73, at_most=77)


def agreement(scratch: Path) -> None:
    """Both sample the same run of Python, at rates that do not keep step."""
    data, binary = scratch / "perf.data", os.path.realpath(PYTHON[0])

    def widest_gap() -> float:
        report = report_of("-F", 4999, *PERF_RECORD, "-F", 4001, "-o", data, *PYTHON)
        ours = {f["name"]: f["self"]["cpu_s"] for f in report["functions"] if f["object"] == binary}
        theirs: dict[str, int] = {}
        for line in output_of("perf", "script", "-F", "ip,sym,dso", "-i", data).splitlines():
            if line.endswith(f"({binary})"):
                name = line.split()[1].replace("unknown", os.path.basename(binary))
                theirs[name] = theirs.get(name, 0) + 1
        own, other = sum(ours.values()), sum(theirs.values())
        gap: float = max(
            abs(ours.get(n, 0) / own - theirs.get(n, 0) / other) for n in ours | theirs
        )
        return 100 * gap

    gaps = [widest_gap() for _ in range(ROUNDS)]
    judge("points between a function's share here and in perf, at most", median(gaps), at_most=2)


def second_ranks_first(neighbour: str) -> float:
    """`second` has a quarter of the time, and only then does the neighbour run."""
    with subprocess.Popen(words([BUILD / "tests/programs/workload", neighbour, 10])) as process:
        try:
            time.sleep(0.2)
            process.send_signal(signal.SIGSTOP)
            phases = "first", 0.75, "say", 1, "second", 0.5, "say", 0, "first", 0.75
            command = words([PRONY, "profile", "--json", "--weight", "contention", PHASES, *phases])
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as ours:
                assert ours.stdout and ours.stderr
                for line in ours.stdout:
                    process.send_signal(signal.SIGCONT if int(line) else signal.SIGSTOP)
                return bool(json.load(ours.stderr)["functions"][0]["name"] == "second")
        finally:
            process.kill()


def contention() -> None:
    hits = rate(int(sum(second_ranks_first("stream") for _ in range(RUNS))), RUNS)
    judge(
        f"of {RUNS} runs, first by contention beside streaming stores", hits, at_least=0.75 * RUNS
    )


def contention_control() -> None:
    hits = rate(int(sum(second_ranks_first("spin") for _ in range(RUNS // 2))), RUNS // 2)
    note(
        f"of {RUNS // 2} runs beside a neighbour that only computes, where it is a toss-up: {hits}"
    )


def killing(scratch: Path) -> None:
    path, chance = scratch / "p.folded", random.Random(1)

    def lost_s() -> float:
        path.write_text("")
        with subprocess.Popen(words([PHASES, "first", 5])) as process:
            command = words([PRONY, "profile", "-o", path, "--pid", process.pid])
            with subprocess.Popen(command) as profiler:
                time.sleep(ran_s := 1 + chance.random())
                profiler.kill()
            process.kill()
        return ran_s - sum(int(line.split()[-1]) for line in path.read_text().splitlines()) / 1e6

    losses = [lost_s() for _ in range(ROUNDS)]  # so few that the interval is their whole range
    judge("seconds of samples lost to kill -9 of the profiler", median(losses), at_most=1)


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        for part in (interruptions, own_cpu, whole_machine, time_and_disk, agreement, killing):
            part(Path(name))
    split()
    contention()
    contention_control()
