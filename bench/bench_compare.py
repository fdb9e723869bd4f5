"""how often prony compare is right, and hyperfine, about commands of a millisecond or two"""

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
PLAIN, OTHER = 0, 1


@dataclass(frozen=True)
class Verdict:
    winner: Optional[int]
    sure: bool  # the range that is printed beside it leaves out 1
    runs: int


Tool = Callable[[list[str]], Verdict]


def work(turns: int) -> str:
    return f"{program('fixed_work')} {turns}"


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


def trials(tool: Tool, plain: str, other: str) -> list[Verdict]:
    """One at a time on each of two CPUs, to be done soon. The commands take turns to be first."""
    cpus = sorted(os.sched_getaffinity(0))[:2]

    def trial(number: int) -> Verdict:
        if number % 2 == 0:
            return tool([plain, other])
        verdict = tool([other, plain])
        return verdict if verdict.winner is None else replace(verdict, winner=1 - verdict.winner)

    with ThreadPoolExecutor(
        len(cpus), initializer=lambda: os.sched_setaffinity(0, {cpus.pop()})
    ) as pool:
        return list(pool.map(trial, range(TRIALS)))


def count(verdicts: list[Verdict], *winners: int, sure: bool = False) -> int:
    return sum(verdict.winner in winners and (verdict.sure or not sure) for verdict in verdicts)


def find_more_work() -> int:
    """Gives the median number of runs, which hyperfine is then given too."""
    commands = work(2_000_000), work(2_200_000)
    ours = trials(prony, *commands)
    runs = [verdict.runs for verdict in ours]
    usual = statistics.median_high(runs)
    judge("10% more work is found, of 100", rate(count(ours, PLAIN), TRIALS), at_least=85)
    note(f"the wrong winner in {count(ours, OTHER)}; a median of {usual} runs, {max(runs)} at most")

    theirs = trials(hyperfine(usual), *commands)
    note(
        f"hyperfine, with {usual} runs: right in {count(theirs, PLAIN)}, wrong in"
        f" {count(theirs, OTHER)}; right with a range that leaves out 1 in"
        f" {count(theirs, PLAIN, sure=True)}"
    )
    return usual


def compare_with_itself(peer_runs: int) -> None:
    """Nearly every trial takes all 200 rounds, so its command is shorter."""
    command = work(200_000)
    ours = trials(prony, command, command)
    judge("a command beats itself, of 100", rate(count(ours, PLAIN, OTHER), TRIALS), at_most=9)

    theirs = trials(hyperfine(peer_runs), command, command)
    note(
        f"hyperfine names a winner in {count(theirs, PLAIN, OTHER)}; with a range that leaves out"
        f" 1 in {count(theirs, PLAIN, OTHER, sure=True)}"
    )


def run() -> None:
    need("hyperfine")
    compare_with_itself(find_more_work())
