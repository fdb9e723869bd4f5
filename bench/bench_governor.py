"""what the governor saves and costs in a pool of tasks, against the same pool without it"""

import json
import math
import os
import statistics
import subprocess
from operator import attrgetter
from pathlib import Path
from typing import Callable, Optional

from harness import PRONY, Estimate, Unavailable, Usage
from harness import judge, median, note, output_of, program, words
from kernels import Entrant, Runner

Turn = dict[str, Usage]  # by pool: governed, plain, again, and alone with one worker
Figure = Callable[[Usage], float]

FEWEST_TURNS = 30
WALL, CPU = attrgetter("wall_s"), attrgetter("cpu_s")


def contest(kernels: str, rounds: int, turns: int, max_slowdown: int = 5) -> dict[str, list[Turn]]:
    """Each kernel's turns, from the very first: learning is part of the cost."""
    results: dict[str, list[Turn]] = {kernel: [] for kernel in kernels.split(",")}
    output = output_of(program("kernels_governed"), kernels, rounds, turns, max_slowdown)
    for name, *numbers in map(str.split, output.splitlines()):
        if name not in results:
            pool, scale = name, rounds / int(numbers[0])
            continue
        if not results[name] or pool in results[name][-1]:
            results[name].append({})
        results[name][-1][pool] = Usage(*(float(number) * scale for number in numbers))
    return results


def of_totals(turns: list[Turn], pool: str, figure: Figure) -> Estimate:
    """Against the plain pool. A median would hide the governor's trials, which are few. The
    interval is from 15 batches of turns, since neighbouring turns are alike."""
    batches = [turns[i * len(turns) // 15 : (i + 1) * len(turns) // 15] for i in range(15)]
    ours, plain = (
        [sum(figure(turn[name]) for turn in batch) for batch in batches] for name in (pool, "plain")
    )
    value = sum(ours) / sum(plain)
    spread = statistics.stdev(a - value * b for a, b in zip(ours, plain))
    half = 2.145 * spread / math.sqrt(15) / statistics.mean(plain)
    return Estimate(value, value - half, value + half)


def gain(turns: list[Turn]) -> float:
    """From all the workers, by the controls that no verdict rests on."""
    return statistics.median(turn["alone"].wall_s / turn["again"].wall_s for turn in turns)


def report(name: str, turns: list[Turn], wall: float, cpu: Optional[float] = None) -> None:
    judge(f"{name}: wall time", of_totals(turns, "governed", WALL), at_most=wall)
    if cpu:
        judge(f"{name}: CPU time", of_totals(turns, "governed", CPU), at_most=cpu)
    governed, plain = (sum(turn[pool].cpu_s for turn in turns) for pool in ("governed", "plain"))
    note(
        f"saved {plain - governed:.2f} of {plain:.2f} CPU-seconds; all workers are"
        f" {gain(turns):.2f} times as quick as one; A/A {of_totals(turns, 'again', WALL)}"
    )


def report_saturated(name: str, turns: list[Turn], wall: float, cpu: float, most: float) -> None:
    """No saving is to be had while more workers gain more than `most`, which in a guest
    comes and goes. It is judged in the turns amid which the second control gained less."""
    quickest = statistics.median(turn["alone"].wall_s for turn in turns) / most
    saturated = [
        turn
        for i, turn in enumerate(turns)
        if all(near["again"].wall_s >= quickest for near in turns[max(0, i - 4) : i + 2])
    ]
    if len(saturated) == len(turns):
        report(name, turns, wall, cpu)
        return
    report(name, turns, wall)
    share = f"{len(saturated)} of {len(turns)} turns"
    if len(saturated) >= FEWEST_TURNS:
        report(f"{name}, in the {share} with saturated memory", saturated, wall, cpu)
    else:
        note(f"its saving is not judged: memory was saturated in only {share}")


def watching_s(pid: int) -> float:
    """The CPU time of the threads that are no workers."""
    return 1e-9 * sum(
        int((thread / "schedstat").read_text().split()[0])
        for thread in Path(f"/proc/{pid}/task").iterdir()
        if thread.name != str(pid) and (thread / "comm").read_text() != "prony-worker\n"
    )


def report_watching(turns: int = 8) -> None:
    """In a contest the governor's threads also run in the controls' turns, and so cancel out."""
    runner = Runner(Entrant("prony", max_slowdown=5), "compute", 150, turns + 1)
    shares = []
    try:
        for _ in range(turns):
            before = watching_s(runner.process.pid)
            wall_s = runner.turn()["compute"].wall_s
            shares.append(100 * (watching_s(runner.process.pid) - before) / wall_s)
    finally:
        runner.close()
    judge("a compute-bound loop: the governor's CPU time, % of the run", median(shares), at_most=2)


def joules(max_slowdown: int) -> Optional[float]:
    command = words([PRONY, "stat", "--json", "--", program("kernels_prony"), "fill", 500])
    settings = {**os.environ, "MAX_SLOWDOWN": str(max_slowdown)}
    done = subprocess.run(command, env=settings, check=True, capture_output=True)
    reading = json.loads(done.stderr)["meters"].get("system.energy_j")
    return float(reading["value"]) if reading else None


def report_energy() -> None:
    if (plain := joules(0)) and (governed := joules(5)):
        note(f"one run of the fill: {governed:.1f} J governed, and {plain:.1f} J plain")
    else:
        note("no joules: nothing measures this machine's energy")


def run() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("needs two CPUs")
    report_saturated("fill", contest("fill", 8, 280)["fill"], wall=1.05, cpu=0.7, most=1.1)
    report("triad", contest("triad", 4, 150)["triad"], wall=1.05)
    lenient = contest("triad", 6, 220, max_slowdown=40)["triad"]
    report_saturated("triad, allowed 40%", lenient, wall=1.4, cpu=0.75, most=1.4)
    report("a loop under one lock", contest("locked", 4, 150)["locked"], wall=1.05, cpu=0.7)
    report("a compute-bound loop", contest("compute", 2, 300)["compute"], wall=1.02)
    report_watching()

    phases = contest("fill,locked,compute", 4, 160)
    report_saturated("phases, the fill", phases["fill"], wall=1.05, cpu=0.7, most=1.1)
    report("phases, the one that cannot scale", phases["locked"], wall=1.05, cpu=0.7)
    report("phases, the compute-bound one", phases["compute"], wall=1.02)
    report_energy()
