"""Clones a real program at four levels of load, and replays each clone by every method."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence

from harness import PRONY, Estimate, Word, judge, note, words
from outside_count import of_command, of_tree

LEVELS = [100, 75, 50, 25]
METHODS = ["nnls", "naive", "accumulate", "anneal"]
SECONDS, LEAD_S = 4, 0.5

# Less than this in a second is left out: a twentieth of a CPU, which the kernel tells from a dozen
# samples, and 200 switches or faults, which take a thousandth of one.
FLOORS = {"user-time": 50_000, "system-time": 50_000, "context-switches": 200, "page-faults": 200}

# Loads the program at a rate, or flat out, for so many seconds. Gives the rate that it got.
Driver = Callable[[Optional[float], float], float]
Rates = dict[str, float]


@contextmanager
def scratch() -> Iterator[Path]:
    """A directory that a server may use after shedding root."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


@contextmanager
def running(*argv: Word, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    with subprocess.Popen(words(argv), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_true(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the program did not start")
        time.sleep(0.05)


def feeder(process: "subprocess.Popen[bytes]", pieces: Iterator[bytes]) -> Driver:
    """Drives a program through its standard input, in bytes a second."""

    def drive(rate: Optional[float], seconds: float) -> float:
        assert process.stdin
        start, fed = time.monotonic(), 0
        while (elapsed := time.monotonic() - start) < seconds:
            time.sleep(max(0, fed / rate - elapsed) if rate else 0)
            fed += process.stdin.write(next(pieces))
            process.stdin.flush()
        return fed / elapsed

    return drive


def calibrate_probe() -> None:
    """Without it, a clone of a running process has no memory behaviour."""
    argv = words([PRONY, "clone", "-o", os.devnull, "--calibrate", "sleep", "0.2"])
    said = " ".join(subprocess.run(argv, check=True, capture_output=True, text=True).stderr.split())
    if "cannot tell" in said and "too short a time" not in said:
        note(f"the probe was not calibrated:{said.rpartition(':')[2]}")


def clone(pid: int, profile: Path, level: int) -> Rates:
    """Gives the program's rates, as counted from outside during the same seconds."""
    argv: list[Word] = [PRONY, "clone", "-o", profile, "--level", level, "--pid", pid]
    with running(
        *argv, "sh", "-c", "echo; cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as cloner:
        assert cloner.stdout
        cloner.stdout.readline()
        start, before = time.monotonic(), of_tree(pid)
        time.sleep(SECONDS)
        elapsed, after = time.monotonic() - start, of_tree(pid)
        cloner.communicate()
    return {event: (after[event] - before[event]) / elapsed for event in FLOORS}


def replay(profile: Path, level: int, method: str) -> Rates:
    argv: list[Word] = [PRONY, "replay", profile, "--level", level, "--method", method]
    start_up, whole = of_command(*argv, "--duration=1ms"), of_command(*argv)
    (cloned,) = (at for at in json.loads(profile.read_text())["levels"] if at["level_pct"] == level)
    seconds = sum(step["seconds"] for step in cloned["steps"])
    return {event: (whole[event] - start_up[event]) / seconds for event in FLOORS}


def mean(errors: Sequence[float]) -> Estimate:
    """With a bootstrapped interval."""
    dice = random.Random(1)
    means = sorted(statistics.fmean(dice.choices(errors, k=len(errors))) for _ in range(1000))
    return Estimate(statistics.fmean(errors), means[25], means[-26])


def try_program(pid: int, drive: Driver, unit: str) -> None:
    errors: dict[str, list[float]] = {method: [] for method in METHODS}
    full = None
    calibrate_probe()
    with scratch() as directory, ThreadPoolExecutor() as pool:
        profile = directory / "load.json"
        for level in LEVELS:
            driven = pool.submit(drive, full and full * level / 100, SECONDS + 2 * LEAD_S)
            time.sleep(LEAD_S)
            original = clone(pid, profile, level)
            full = full or driven.result()
            counted = {event: rate for event, rate in original.items() if rate >= FLOORS[event]}
            rates = ", ".join(f"{event} {rate:,.0f}" for event, rate in counted.items())
            note(f"{level}%, {driven.result():,.0f} {unit}/s: {rates} (times in us)")

            of_command(PRONY, "replay", profile, "--duration=1ms")  # calibrates
            for method in METHODS:
                result = replay(profile, level, method)
                own = [100 * (result[event] / rate - 1) for event, rate in counted.items()]
                errors[method] += map(abs, own)
                note(f"  {method:10} " + " ".join(f"{error:+7.1f}%" for error in own))

    worst = max(errors["nnls"])
    judge("the default method's mean error, %", mean(errors["nnls"]), at_most=3)
    judge("its worst error, %", Estimate(worst, worst, worst), at_most=10)
    for method in METHODS[1:]:
        note(f"{method}: mean {mean(errors[method])}, worst {max(errors[method]):.3g}")
