"""memory triggers: latency against a random chase, bandwidth against likwid-bench and stress-ng"""

import json
import os
import re
import statistics
import subprocess
from functools import partial
from pathlib import Path

from harness import PRONY, Unavailable, Word, interleave, judge, need, note, output_of, program
from harness import ratio

ROUNDS = 9
BUFFER = 256_000_000


def cache_kib(level: int) -> int:
    for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        if int((index / "level").read_text()) == level and (index / "size").exists():
            return int((index / "size").read_text().strip("K\n"))
    raise Unavailable(f"the size of the L{level} cache is not known")


def events_a_second(*argv: Word) -> float:
    report = json.loads(output_of(PRONY, "trigger", "--json", *argv))
    return float(report["expected"] / report["seconds"])


def judge_latency(event: str, kib: int, loads: int) -> None:
    """The trigger sizes its own buffer. The chase runs on the same CPU."""
    chase: list[Word] = ["taskset", "-c", min(os.sched_getaffinity(0)), program("random_chase")]

    def trigger_ns() -> float:
        return 1e9 / events_a_second(event, "--count", loads)

    trials = [trigger_ns, trigger_ns, lambda: float(output_of(*chase, kib, loads))]
    ours, again, theirs = interleave(trials, ROUNDS)
    judge(f"{event}, latency over a chase's", ratio(ours, theirs), at_least=0.75, at_most=1.25)
    note(
        f"{statistics.median(ours):.3g} against {statistics.median(theirs):.3g} ns in {kib} KiB;"
        f" A/A {ratio(ours, again)}"
    )


def likwid(kernel: str) -> float:
    argv = ["likwid-bench", "-t", kernel, "-w", f"N:{BUFFER // 10**6}MB:1", "-i", "12"]
    found = re.search(
        r"MByte/s:\s+(\S+)", subprocess.run(argv, capture_output=True, text=True).stdout
    )
    return float(found[1]) * 1e6 if found else 0


def stress_ng(methods: str) -> float:
    """The best of its methods for reading, or for writing."""
    argv = f"stress-ng --memrate 1 --memrate-bytes {BUFFER} --memrate-ops 1 --metrics".split()
    done = subprocess.run(argv, capture_output=True, text=True)
    rates = re.findall(rf"([\d.]+) (?:{methods})\w* MB per sec", done.stdout + done.stderr)
    return max(map(float, rates)) * 2**20


def judge_bandwidth(event: str, kernels: str, methods: str) -> None:
    listed = re.findall(rf"^({kernels}\w*) ", output_of("likwid-bench", "-a"), re.MULTILINE)
    best = max(listed, key=likwid)
    trigger = partial(events_a_second, event, "--variant=simd", "--working-set", BUFFER, "-n", "3G")
    trials = [trigger, trigger, partial(likwid, best), partial(stress_ng, methods)]
    ours, again, *peers = interleave(trials, ROUNDS)
    stronger = max(peers, key=statistics.median)
    judge(f"{event}, bandwidth over the best peer's", ratio(ours, stronger), at_least=0.95)
    rates = [statistics.median(rates) / 1e9 for rates in (ours, *peers)]
    note(
        f"{rates[0]:.3g} GB/s against {rates[1]:.3g} (likwid-bench {best}) and {rates[2]:.3g}"
        f" (stress-ng); A/A {ratio(ours, again)}"
    )


def run() -> None:
    judge_latency("l2-hits", cache_kib(2) // 4, 10_000_000)
    judge_latency("l3-hits", cache_kib(2) * 5 // 2, 3_000_000)
    judge_latency("l3-misses", cache_kib(3) * 4, 500_000)
    need("likwid")
    judge_bandwidth("mem-read", "load", "read")
    judge_bandwidth("mem-write", "store", "write|memset")
