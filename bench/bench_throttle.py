"""what prony throttle saves and costs, against the same OpenMP program without it"""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from bench_governor import Turn, report, report_saturated
from bench_tasks import build_peers
from harness import BUILD, PRONY, ROOT, Unavailable, Usage, Word
from harness import interleave, judge, median, note, output_of, program, usage_of, words

COMPILERS = {"gomp": "gcc", "omp": "clang"}


class Runner:
    """Kernels that stop themselves between turns, perhaps under another command."""

    def __init__(self, argv: Sequence[Word], phases: int) -> None:
        self.process = subprocess.Popen(
            words(argv),
            stdout=subprocess.PIPE,
            text=True,
        )
        self.phases = phases
        self.usages: list[dict[str, Usage]] = []

    def stopped(self) -> int:
        """Waits for the kernels, which may be a grandchild, and gives their process."""
        top = self.process.pid
        while self.process.poll() is None:
            pid = int(Path(f"/proc/{top}/task/{top}/children").read_text() or top)
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T"):
                return pid
            time.sleep(0.0002)
        raise RuntimeError(f"{self.process.args!r} failed")

    def turn(self) -> float:
        assert self.process.stdout
        os.kill(self.stopped(), signal.SIGCONT)
        lines = [self.process.stdout.readline().split() for _ in range(self.phases)]
        self.usages.append({name: Usage(float(wall), float(cpu)) for name, wall, cpu in lines})
        return self.stopped()

    def close(self) -> None:
        if self.process.poll() is None:
            os.kill(self.stopped(), signal.SIGKILL)
        self.process.communicate()


def contest(
    runtime: str, kernels: str, rounds: int, turns: int, max_slowdown: int = 5
) -> dict[str, list[Turn]]:
    """Each kernel's turns, from the very first: learning is part of the cost."""
    plain: list[Word] = [program(f"kernels_{runtime}"), kernels, rounds, turns + 1]
    commands: dict[str, list[Word]] = {
        "governed": [PRONY, "throttle", "-o", os.devnull, "--max-slowdown", max_slowdown, *plain],
        "plain": plain,
        "again": plain,
        "alone": ["env", "OMP_NUM_THREADS=1", *plain],
    }
    names = kernels.split(",")
    runners: dict[str, Runner] = {}
    try:
        for pool, argv in commands.items():
            runners[pool] = Runner(argv, len(names))
            runners[pool].stopped()
        interleave([runner.turn for runner in runners.values()], turns)
    finally:
        for runner in runners.values():
            runner.close()
    return {
        name: [{pool: runners[pool].usages[i][name] for pool in runners} for i in range(turns)]
        for name in names
    }


def fill(runtime: str) -> None:
    report_saturated("fill", contest(runtime, "fill", 8, 220)["fill"], 1.05, cpu=0.7, most=1.1)


def triad(runtime: str) -> None:
    report("triad", contest(runtime, "triad", 6, 120)["triad"], wall=1.05)
    lenient = contest(runtime, "triad", 6, 200, max_slowdown=40)["triad"]
    report_saturated("triad, allowed 40%", lenient, wall=1.4, cpu=0.75, most=1.4)


def compute(runtime: str) -> None:
    report("a compute-bound loop", contest(runtime, "compute", 4, 180)["compute"], wall=1.02)


def phases(runtime: str) -> None:
    turns = contest(runtime, "fill,locked,compute", 6, 105)
    report_saturated("phases, the fill", turns["fill"], wall=1.05, cpu=0.7, most=1.1)
    report("phases, the one that cannot scale", turns["locked"], wall=1.05, cpu=0.7)
    report("phases, the compute-bound one", turns["compute"], wall=1.02)


def whole_run(command: str, *argv: Word) -> dict[str, float]:
    """The report's meters, and the `wall_s` and `cpu_s` of everything, seen from outside."""
    with tempfile.NamedTemporaryFile("r") as output:
        usage = usage_of(PRONY, command, "--json", "-o", output.name, *argv)
        meters: dict[str, Any] = json.load(output)["meters"]
    return {**{name: reading["value"] for name, reading in meters.items()}, **vars(usage)}


def locked(runtime: str) -> None:
    """Whole runs, with Prony's start, its own CPU time and its report."""
    kernels: list[Word] = [program(f"kernels_{runtime}"), "locked", 500]
    pairs = [(whole_run("throttle", *kernels), usage_of(*kernels)) for _ in range(6)]
    name = "a loop under one lock, whole runs"
    judge(f"{name}: wall time", median([a["wall_s"] / b.wall_s for a, b in pairs]), at_most=1.05)
    judge(f"{name}: CPU time", median([a["cpu_s"] / b.cpu_s for a, b in pairs]), at_most=0.7)
    saved = median([b.cpu_s - a["cpu_s"] for a, b in pairs])
    claimed = median([a["cmd.saved_cpu_estimate_s"] for a, _ in pairs])
    note(f"CPU-seconds saved in a run: {saved}; its report says {claimed}")
    note(f"A/A {median([a[1].wall_s / b[1].wall_s for a, b in zip(pairs, pairs[1:] + pairs)])}")
    if "system.energy_j" in pairs[0][0]:
        joules = statistics.median(a["system.energy_j"] for a, _ in pairs)
        note(f"{joules:.1f} J, against {whole_run('stat', *kernels)['system.energy_j']:.1f} J")
    else:
        note("no joules: nothing measures this machine's energy")


def long_region(runtime: str) -> None:
    """Whole runs of a program that is one region, against the saving of one thread."""
    with tempfile.TemporaryDirectory() as folder:
        plain, source = Path(folder, "long"), ROOT / "bench/throttle/long_region.c"
        output_of(COMPILERS[runtime], "-O2", "-fopenmp", source, "-o", plain)
        under: list[Word] = [PRONY, "throttle", "-o", os.devnull, plain]
        rounds = [
            (usage_of(*under), usage_of(plain), usage_of("env", "OMP_NUM_THREADS=1", plain))
            for _ in range(6)
        ]
    name = "one long region under one lock"
    judge(f"{name}: wall time", median([a.wall_s / b.wall_s for a, b, _ in rounds]), at_most=1.05)
    shares = [(b.cpu_s - a.cpu_s) / (b.cpu_s - one.cpu_s) for a, b, one in rounds]
    judge(f"{name}: share of one thread's CPU saving", median(shares), at_least=2 / 3)
    walls = [b.wall_s for _, b, _ in rounds]
    note(f"A/A {median([a / b for a, b in zip(walls, walls[1:] + walls)])}, on {walls[0]:.1f} s")


def overhead(runtime: str) -> None:
    """As if all of Prony's own CPU time delayed the program, besides the trials."""
    runs = [whole_run("throttle", program(f"kernels_{runtime}"), "compute", 500) for _ in range(6)]
    own = [run["cpu_s"] - run["cmd.cpu_s"] for run in runs]
    lost = [(s + r["cmd.added_time_estimate_s"]) / r["cmd.wall_s"] for s, r in zip(own, runs)]
    judge(
        "a compute-bound run: Prony's CPU time and trials, % of it",
        median([100 * share for share in lost]),
        at_most=2,
    )
    note(f"Prony's own: {median([1e3 * s for s in own])} ms in {runs[0]['cmd.wall_s']:.1f} s")

    with tempfile.TemporaryDirectory() as folder:
        tiny, source = Path(folder, "tiny"), ROOT / "bench/throttle/tiny_regions.c"
        output_of(COMPILERS[runtime], "-O2", "-fopenmp", source, "-o", tiny)
        under: list[Word] = [PRONY, "throttle", "-o", os.devnull, tiny]
        ours, plain = interleave(
            [lambda: float(output_of(*under)), lambda: float(output_of(tiny))], 9
        )
    added = median([a - b for a, b in zip(ours, plain)])
    note(f"ns added to a call of an empty region: {added}, on {statistics.median(plain):.0f}")

    def start(library: Word) -> Callable[[], float]:
        return lambda: 1e6 * usage_of("env", f"LD_PRELOAD={library}", "true").cpu_s

    ours, plain = interleave([start(BUILD / "libprony-throttle.so"), start("")], 200)
    note(f"us added to a process with no OpenMP: {median([a - b for a, b in zip(ours, plain)])}")


PARTS = {
    part.__name__: part for part in (fill, triad, locked, long_region, compute, phases, overhead)
}


def run() -> None:
    """PARTS="fill triad" and RUNTIMES=gomp choose; a part takes under a minute on each runtime."""
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("needs two CPUs")
    runtimes = os.environ.get("RUNTIMES", "").split() or list(COMPILERS)
    parts = os.environ.get("PARTS", "").split() or list(PARTS)
    if not set(runtimes) <= set(COMPILERS) or not set(parts) <= set(PARTS):
        raise Unavailable(f"RUNTIMES are {' '.join(COMPILERS)}, and PARTS {' '.join(PARTS)}")
    if not all(program(f"kernels_{runtime}").exists() for runtime in runtimes):
        build_peers()
    for runtime in runtimes:
        print(f" lib{runtime}", flush=True)
        for part in parts:
            PARTS[part](runtime)
