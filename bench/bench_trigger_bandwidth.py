"""one worker's unpaced mem-read and mem-write, against the best of likwid-bench and stress-ng"""

import re
import statistics
import subprocess
from functools import partial

from bench_trigger_latency import events_a_second
from harness import interleave, judge, need, note, output_of, ratio

BUFFER = 256_000_000


def likwid(kernel: str) -> float:
    argv = ["likwid-bench", "-t", kernel, "-w", f"N:{BUFFER // 10**6}MB:1", "-i", "12"]
    found = re.search(
        r"MByte/s:\s+(\S+)", subprocess.run(argv, capture_output=True, text=True).stdout
    )
    return float(found[1]) * 1e6 if found else 0


def stress_ng(methods: str, history: dict[str, list[float]]) -> float:
    """The best of its methods for reading, or for writing. Adds each one's rate to the history."""
    argv = f"stress-ng --memrate 1 --memrate-bytes {BUFFER} --memrate-ops 1 --metrics".split()
    done = subprocess.run(argv, capture_output=True, text=True)
    found = re.findall(rf"([\d.]+) ((?:{methods})\w*) MB per sec", done.stdout + done.stderr)
    for rate, method in found:
        history.setdefault(method, []).append(float(rate) * 2**20)
    return max(float(rate) for rate, _ in found) * 2**20


def judge_bandwidth(event: str, kernels: str, methods: str, rounds: int) -> None:
    listed = re.findall(rf"^({kernels}\w*) ", output_of("likwid-bench", "-a"), re.MULTILINE)
    best = max(listed, key=likwid)
    trigger = partial(events_a_second, event, "--working-set", BUFFER, "-n", "3G")
    history: dict[str, list[float]] = {}
    trials = [trigger, trigger, partial(likwid, best), partial(stress_ng, methods, history)]
    ours, again, *peers = interleave(trials, rounds)
    stronger = max(peers, key=statistics.median)
    judge(f"{event}, bandwidth over the best peer's", ratio(ours, stronger), at_least=0.95)
    rates = [statistics.median(rates) / 1e9 for rates in (ours, *peers)]
    note(
        f"{rates[0]:.3g} GB/s against {rates[1]:.3g} (likwid-bench {best}) and {rates[2]:.3g}"
        f" (stress-ng); A/A {ratio(ours, again)}"
    )
    # The best of many short timings is partly luck, which one method throughout does not have.
    steadiest = max(history, key=lambda method: statistics.median(history[method]))
    note(f"over stress-ng's {steadiest} in every round: {ratio(ours, history[steadiest])}")


def run() -> None:
    need("likwid")
    judge_bandwidth("mem-read", "load", "read", rounds=29)
    judge_bandwidth("mem-write", "store", "write|memset", rounds=29)
