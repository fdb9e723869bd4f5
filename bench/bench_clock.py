"""the probed clock, against cycles over time or a separately written timing loop"""

import json
import os
import statistics
import subprocess

from harness import judge, median, note, output_of, program, words

SECONDS = 1.2


def has_pmu() -> bool:
    command = ["perf", "stat", "-x,", "-e", "cycles:u", "true"]
    return subprocess.run(command, capture_output=True, text=True).stderr[:1].isdigit()


def start_reference(cpu: int, pmu: bool) -> "subprocess.Popen[str]":
    counting = ["perf", "stat", "-x,", "--log-fd", "1", "-e", "cycles:u,task-clock"] * pmu
    command = [*counting, "taskset", "-c", str(cpu), str(program("reference_clock")), str(SECONDS)]
    return subprocess.Popen(words(command), stdout=subprocess.PIPE, text=True)


def reference_mhz(process: "subprocess.Popen[str]", pmu: bool) -> float:
    numbers = [float(line.split(",")[0]) for line in process.communicate()[0].splitlines()]
    return numbers[1] / numbers[2] / 1000 if pmu else numbers[0]


def trial(cpus: list[int], pmu: bool) -> tuple[float, float]:
    """The probe's mean and the reference's, on CPUs that the reference keeps busy."""
    references = [start_reference(cpu, pmu) for cpu in cpus]
    probed = json.loads(output_of(program("probe_clock"), SECONDS - 0.1, *cpus))
    return statistics.mean(probed), statistics.mean(reference_mhz(each, pmu) for each in references)


def run() -> None:
    allowed, pmu = sorted(os.sched_getaffinity(0)), has_pmu()
    peer, limit = ("cycles over time", 2) if pmu else ("the timing loop", 3)
    for name, cpus in ("one CPU busy", allowed[-1:]), ("every CPU busy", allowed):
        pairs = [trial(cpus, pmu) for _ in range(21)]
        errors = [100 * (probed / reference - 1) for probed, reference in pairs]
        judge(f"{name}: error against {peer}, %", median(errors), at_least=-limit, at_most=limit)
        probed, reference = (statistics.median(each) for each in zip(*pairs))
        note(f"{probed:.0f} against {reference:.0f} MHz; worst run {max(errors, key=abs):+.2f}%")
