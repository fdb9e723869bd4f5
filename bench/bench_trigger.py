"""how exact prony trigger's counts and rates are, beside stress-ng's"""

import subprocess
import time
from typing import Callable

from harness import PRONY, Estimate, Word, judge, median, note, words
from outside_count import of_command, of_tree

ROUNDS = 6
COUNTS = {"context-switches": 100_000, "page-faults": 50_000}
STRESSORS = {"context-switches": "switch", "page-faults": "fault"}


def error_pct(event: str, count: int, command: Callable[[int], list[Word]]) -> float:
    """Net of start-up, which a short run has too."""
    net = of_command(*command(count + 100))[event] - of_command(*command(100))[event]
    return 100 * (net / count - 1)


def judge_counts(event: str, workers: int) -> None:
    def ours(count: int) -> list[Word]:
        return [PRONY, "trigger", event, "--count", count, "--workers", workers]

    def peer(count: int) -> list[Word]:
        stressor = STRESSORS[event]
        return ["stress-ng", f"--{stressor}", workers, f"--{stressor}-ops", count, "-t", 10]

    errors = [error_pct(event, COUNTS[event], ours) for _ in range(ROUNDS)]
    judge(f"{event}, {workers} workers, error %", median(errors), at_least=-0.1, at_most=0.1)
    note(f"stress-ng: {error_pct(event, COUNTS[event] // 10, peer):+.1f}%")


def errors_each_second(event: str, rate: int, *argv: Word) -> list[float]:
    """Of six seconds in the middle of a run."""
    with subprocess.Popen(words(argv), stdout=subprocess.DEVNULL) as process:
        time.sleep(0.3)
        marks = [(time.monotonic(), of_tree(process.pid)[event])]
        for _ in range(6):
            time.sleep(1)
            marks.append((time.monotonic(), of_tree(process.pid)[event]))
    return [100 * ((b - a) / (end - t) / rate - 1) for (t, a), (end, b) in zip(marks, marks[1:])]


def run() -> None:
    for event in COUNTS:
        for workers in 1, 2, 4, 8:
            judge_counts(event, workers)
    for event in COUNTS:
        argv: list[Word] = [
            PRONY,
            "trigger",
            event,
            "--rate",
            "50k",
            "--duration",
            "6.6s",
            "--workers",
            "2",
        ]
        worst = max(abs(error) for error in errors_each_second(event, 50_000, *argv))
        judge(f"{event} at 50k/s, worst second's error %", Estimate(worst, worst, worst), at_most=1)
    peer = "stress-ng -q --switch 1 --switch-freq 50000 -t 7".split()
    errors = errors_each_second("context-switches", 50_000, *peer)
    note(f"stress-ng --switch-freq: {min(errors):+.1f}% to {max(errors):+.1f}%")
