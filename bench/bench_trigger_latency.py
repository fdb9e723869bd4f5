"""the cache triggers' latency, against an independent random chase in the intended level"""

import json
import os
import statistics
from pathlib import Path

from harness import PRONY, Unavailable, Word, interleave, judge, note, output_of, program, ratio

ROUNDS = 9


def cache_kib(level: int) -> int:
    for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        if int((index / "level").read_text()) == level and (index / "size").exists():
            return int((index / "size").read_text().strip("K\n"))
    raise Unavailable(f"the size of the L{level} cache is not known")


def events_a_second(*argv: Word) -> float:
    report = json.loads(output_of(PRONY, "trigger", "--json", *argv))
    return float(report["expected"] / report["wall_s"])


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


def run() -> None:
    judge_latency("l2-hits", cache_kib(2) // 4, 10_000_000)
    judge_latency("l3-hits", cache_kib(2) * 5 // 2, 3_000_000)
    judge_latency("l3-misses", cache_kib(3) * 4, 500_000)
