"""how often prony compare is right, and hyperfine, about a command of two milliseconds"""

import json
import math
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Callable, Optional

from harness import PRONY, judge, need, note, output_of, program, rate, words

TRIALS = 100
TURNS = 1_000_000
PLAIN, OTHER = 0, 1
WORK, MORE_WORK = (f"{program('fixed_work')} {turns}" for turns in (TURNS, TURNS * 11 // 10))


@dataclass(frozen=True)
class Verdict:
    winner: Optional[int]
    sure: bool  # the range that is printed beside it leaves out 1
    runs: int


Tool = Callable[[list[str]], Verdict]


def prony(commands: list[str]) -> Verdict:
    report = json.loads(output_of(PRONY, "compare", "--json", *commands))
    return Verdict(report["faster"], True, report["commands"][0]["runs"])


def hyperfine(runs: int) -> Tool:
    def tool(commands: list[str]) -> Verdict:
        with tempfile.NamedTemporaryFile("r") as file:
            options = words(["-N", "-w", 3, "-r", runs, "--export-json", file.name])
            subprocess.run(["hyperfine", *options, *commands], check=True, capture_output=True)
            results = json.load(file)["results"]
        means = [result["mean"] for result in results]
        ratio = max(means) / min(means)
        spread = ratio * math.hypot(*(result["stddev"] / result["mean"] for result in results))
        return Verdict(means.index(min(means)), ratio - spread > 1, runs)

    return tool


def trials(tool: Tool, other: str) -> list[Verdict]:
    """One at a time on each of two CPUs, to be done soon. The commands take turns to be first."""
    cpus = sorted(os.sched_getaffinity(0))[:2]

    def trial(number: int) -> Verdict:
        if number % 2 == 0:
            return tool([WORK, other])
        verdict = tool([other, WORK])
        return verdict if verdict.winner is None else replace(verdict, winner=1 - verdict.winner)

    with ThreadPoolExecutor(
        len(cpus), initializer=lambda: os.sched_setaffinity(0, {cpus.pop()})
    ) as pool:
        return list(pool.map(trial, range(TRIALS)))


def count(verdicts: list[Verdict], *winners: int, sure: bool = False) -> int:
    return sum(verdict.winner in winners and (verdict.sure or not sure) for verdict in verdicts)


def run() -> None:
    need("hyperfine")
    ours = trials(prony, MORE_WORK)
    runs = [verdict.runs for verdict in ours]
    peer = hyperfine(statistics.median_high(runs))
    theirs = trials(peer, MORE_WORK)
    judge("10% more work is found, of 100", rate(count(ours, PLAIN), TRIALS), at_least=85)
    note(
        f"the wrong winner in {count(ours, OTHER)}; a median of {statistics.median_high(runs)}"
        f" runs each, and {max(runs)} at most"
    )
    note(
        f"hyperfine, given that median: right in {count(theirs, PLAIN)}, wrong in"
        f" {count(theirs, OTHER)}; right with a range that leaves out 1 in"
        f" {count(theirs, PLAIN, sure=True)}"
    )

    ours, theirs = trials(prony, WORK), trials(peer, WORK)
    judge("a command beats itself, of 100", rate(count(ours, PLAIN, OTHER), TRIALS), at_most=9)
    note(
        f"hyperfine names a winner in {count(theirs, PLAIN, OTHER)}; with a range that leaves out 1 in"
        f" {count(theirs, PLAIN, OTHER, sure=True)}"
    )
