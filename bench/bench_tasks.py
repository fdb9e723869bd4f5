"""the task runtime beside serial C, libgomp, libomp, oneTBB and Lace"""

import os
import statistics
import subprocess

from harness import BUILD, Unavailable, against, judge, need, note, output_of, program, ratio
from kernels import Entrant, by_turns

PEERS = {"gomp": "libgomp", "omp": "libomp", "tbb": "oneTBB"}
FIB_TASKS = 14_930_351

# Rounds in a turn, and turns for each of four starts.
KERNELS = {
    "nqueens": (1, 16),
    "sort": (1, 8),
    "sparse-lu": (1, 14),
    "fill": (6, 16),
    "triad": (3, 36),
    "stencil": (1, 50),
}


def wall_times(
    entrants: list[Entrant], kernel: str, rounds: int, turns: int, starts: int = 4
) -> list[list[float]]:
    results = by_turns(entrants, kernel, rounds, turns, starts)
    return [[turn[kernel].wall_s / rounds for turn in result] for result in results]


def ns_a_task(times: list[float]) -> str:
    return f"{statistics.median(times) * 1e9 / FIB_TASKS:.3g}"


def fib() -> None:
    one, two = Entrant("prony", 1), Entrant("prony", 2)
    serial, alone, again, paired = wall_times([Entrant("serial"), one, one, two], "fib", 1, 7)
    judge("fib(35) on one worker, against the serial recursion", ratio(alone, serial), at_most=2.5)
    judge("fib(35), the gain from a second worker", ratio(alone, paired), at_least=1.7)
    note(
        f"ns a task: serial {ns_a_task(serial)}, one worker {ns_a_task(alone)},"
        f" two {ns_a_task(paired)}; A/A {ratio(alone, again)}"
    )
    for ours in one, two:
        mine, theirs = wall_times([ours, Entrant("tbb", ours.workers)], "fib", 1, 6, 1)
        judge(f"fib(35), oneTBB against us on {ours.workers}", ratio(theirs, mine), at_least=10)
        note(f"ns a task: oneTBB {ns_a_task(theirs)}")
    gomp, omp = wall_times([Entrant("gomp", 1), Entrant("omp", 1)], "fib", 1, 1, 1)
    note(f"ns a task on one worker, once: libgomp {ns_a_task(gomp)}, libomp {ns_a_task(omp)}")


def against_lace(workers: int) -> None:
    """Lace's program times one fib(35) in a new process, so ours does the same."""

    def ours() -> float:
        command = "env", f"OMP_NUM_THREADS={workers}", program("kernels_prony"), "fib"
        return float(output_of(*command).split()[1]) * 1e9 / FIB_TASKS

    def lace() -> float:
        output = output_of(os.environ["LACE_FIB"], "-w", workers, 35)
        return float(output.split("Time:")[1]) * 1e9 / FIB_TASKS

    against(f"fib(35) on {workers}, against Lace", ours, lace, 80, "ns a task", at_most=1.1)


def against_the_best_peer(kernel: str, rounds: int, turns: int) -> None:
    entrants = [Entrant(runtime) for runtime in ("prony", "prony", *PEERS)]
    ours, again, *others = wall_times(entrants, kernel, rounds, turns)
    peers = dict(zip(PEERS.values(), others))
    best = max(peers, key=lambda name: ratio(ours, peers[name]).value)
    judge(f"{kernel}, against the best peer ({best})", ratio(ours, peers[best]), at_most=1.05)

    (serial,) = wall_times([Entrant("serial")], kernel, rounds, 3, 1)
    times = {"serial": serial, "ours": ours, **peers}
    listing = ", ".join(f"{name} {statistics.median(times[name]) * 1e3:.3g}" for name in times)
    note(f"ms a round: {listing}; A/A {ratio(ours, again)}; {len(ours)} turns")


def build_peers() -> None:
    """They are found when CMake runs, which may have been before they were installed."""
    need("gcc", "g++", "clang", "libomp-dev", "libtbb-dev")
    output_of("cmake", BUILD)
    try:
        output_of("cmake", "--build", BUILD, "--target", *(f"kernels_{peer}" for peer in PEERS))
    except subprocess.CalledProcessError:
        raise Unavailable("could not build the peers") from None


def run() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("needs two CPUs")
    build_peers()
    fib()
    if os.environ.get("LACE_FIB"):
        against_lace(1)
        against_lace(2)
    else:
        note("skipped fib(35) against Lace: set LACE_FIB to the path of its fib-lace program")
    for kernel, (rounds, turns) in KERNELS.items():
        against_the_best_peer(kernel, rounds, turns)
