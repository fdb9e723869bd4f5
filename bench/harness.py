"""Measuring on a noisy machine: interleaved trials, an A/A control, and 95% intervals."""

import math
import os
import random
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PRONY = BUILD / "prony"

Word = Union[str, int, float, Path]
Trial = Callable[[], float]


class Unavailable(Exception):
    """This machine lacks something that a benchmark needs."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.4g} [{self.low:.4g}, {self.high:.4g}]"


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float


def program(name: str) -> Path:
    """A program built from bench/programs."""
    return BUILD / "bench" / "programs" / name


def need(*packages: str) -> None:
    """Installs the peers that only one benchmark uses."""
    if subprocess.run([ROOT / "dev", "need", *packages]).returncode != 0:
        raise Unavailable(f"could not install {' '.join(packages)}")


def words(argv: Sequence[Word]) -> list[str]:
    return [str(word) for word in argv]


def output_of(*argv: Word) -> str:
    return subprocess.run(words(argv), check=True, stdout=subprocess.PIPE, text=True).stdout


def usage_of(*argv: Word) -> Usage:
    """Runs a command silently, and gives what it and its children took."""
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    start = time.perf_counter()
    pid = os.posix_spawnp(str(argv[0]), words(argv), os.environ, file_actions=silence)
    _, status, usage = os.wait4(pid, 0)
    if status != 0:
        raise RuntimeError(f"{words(argv)} failed")
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def peak_mib(*argv: Word) -> float:
    """By GNU time: a child of ours would start from Python's own peak."""
    command = ["/usr/bin/time", "-f", "%M", *words(argv)]
    done = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(done.stderr.split()[-1]) / 1024


def median(samples: Sequence[float]) -> Estimate:
    """With the order statistics that cover it 95% of the time; that takes six samples."""
    ordered, count = sorted(samples), len(samples)
    rank, tail = 0, 0.0
    while (tail := tail + math.comb(count, rank) / 2**count) <= 0.025:
        rank += 1
    if rank == 0:
        return Estimate(statistics.median(ordered), -math.inf, math.inf)
    return Estimate(statistics.median(ordered), ordered[rank - 1], ordered[-rank])


def rate(hits: int, trials: int) -> Estimate:
    """A count out of so many trials, with Wilson's interval."""
    z = 1.96
    centre = (hits + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return Estimate(hits, max(0.0, centre - half) * trials, min(1.0, centre + half) * trials)


def judge(
    name: str, estimate: Estimate, at_most: Optional[float] = None, at_least: Optional[float] = None
) -> None:
    """Prints whether the whole interval meets the target, misses it, or does not tell."""
    low = -math.inf if at_least is None else at_least
    high = math.inf if at_most is None else at_most
    verdict = "unresolved"
    if low <= estimate.low and estimate.high <= high:
        verdict = "met"
    elif estimate.high < low or estimate.low > high:
        verdict = "MISSED"
    bounds = [f">= {low:g}"] * (at_least is not None) + [f"<= {high:g}"] * (at_most is not None)
    print(f"  {verdict:10} {name}: {estimate}, target {' and '.join(bounds)}", flush=True)


def note(text: str) -> None:
    print(f"  {'':10} {text}", flush=True)


def interleave(trials: Sequence[Trial], rounds: int) -> list[list[float]]:
    """Runs each trial once a round, in a seeded random order."""
    order, shuffler = list(range(len(trials))), random.Random(1)
    samples: list[list[float]] = [[] for _ in trials]
    for _ in range(rounds):
        shuffler.shuffle(order)
        for index in order:
            samples[index].append(trials[index]())
    return samples


def ratio(above: Sequence[float], below: Sequence[float]) -> Estimate:
    return median([a / b for a, b in zip(above, below)])


def against(name: str, ours: Trial, peer: Trial, rounds: int, unit: str, at_most: float) -> None:
    """Judges ours / peer, and shows ours / ours beside it as the control."""
    first, again, theirs = interleave([ours, ours, peer], rounds)
    judge(name, ratio(first, theirs), at_most=at_most)
    note(
        f"{statistics.median(first):.4g} against {statistics.median(theirs):.4g} {unit};"
        f" A/A {ratio(first, again)}; {rounds} rounds"
    )
