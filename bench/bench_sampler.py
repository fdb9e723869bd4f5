"""four software events on every CPU at 1 kHz, against perf stat and a bare loop"""

import os
import statistics
import tempfile

from harness import (
    Unavailable,
    interleave,
    judge,
    median,
    note,
    output_of,
    program,
    ratio,
    usage_of,
)

SECONDS = 1
EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults"


def perf_sample_us() -> float:
    """The CPU that perf spends on one sample, without its start-up."""
    with tempfile.NamedTemporaryFile("r") as log:
        command = ["perf", "stat", "-a", "-A", "-I", "1", "-x,", "-e", EVENTS, "-o", log.name]
        start_up = usage_of(*command, "true").cpu_s
        cpu_s = usage_of(*command, "sleep", SECONDS).cpu_s - start_up
        return 1e6 * cpu_s / len({line.split(",")[0] for line in log if "CPU" in line})


def run() -> None:
    if os.geteuid() != 0:
        raise Unavailable("counting on whole CPUs needs root")
    delivered: dict[str, list[float]] = {"prony": [], "bare": []}

    def loop(kind: str) -> float:
        samples, us = output_of(program("sample_loop"), kind, SECONDS).split()
        delivered[kind].append(int(samples) / SECONDS / 10)
        return float(us)

    ours, again, bare, perf = interleave(
        [lambda: loop("prony"), lambda: loop("prony"), lambda: loop("bare"), perf_sample_us], 11
    )
    judge("samples delivered, %", median(delivered["prony"]), at_least=99)
    note(f"the bare loop delivered {median(delivered['bare'])}")
    judge("CPU for a sample, over perf's", ratio(ours, perf), at_most=1 / 8)
    judge("CPU for a sample, over the bare loop's", ratio(ours, bare), at_most=1.5)
    costs = ", ".join(f"{statistics.median(each):.1f}" for each in (ours, bare, perf))
    note(f"Prony, bare loop, perf: {costs} us; A/A {ratio(ours, again)}")
