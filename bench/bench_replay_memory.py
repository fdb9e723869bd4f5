"""clone and replay with no PMU: the effect on neighbours, and the loss beside a memory hog

Set WORKLOADS to run only some. No constant of the model is fitted to xz or PostgreSQL."""

import json
import os
import random
import re
import shlex
import signal
import statistics
import subprocess
import sysconfig
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence

from harness import PRONY, Estimate, Unavailable, judge, need, note, output_of, program
from replay_trial import await_true, calibrate_probe, scratch

ROUNDS, MIN_ROUNDS, PATIENCE_S, SAME_DIE_NS = 30, 6, 55, 120
SETTLE_S, WINDOW_S, CLONE_S = 0.015, 0.04, 4
STEADY = shlex.quote(str(program("steady_work")))

# A replay fires its triggers in proportion, so these faults show its progress from outside.
MARKER_FAULTS = 5000


@dataclass(frozen=True)
class Workload:
    """A server shares its CPU with its client, and the two are cloned together."""

    script: str
    progress: str = "wchar"  # a field of /proc/PID/io, or "faults"
    warm_up_s: float = 0
    traffic_bytes: Optional[float] = None  # for each unit of progress, where that is known


POSTGRES = """
as=; [ $(id -u) = 0 ] && as="setpriv --reuid=nobody"
PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1):$PATH
export PGHOST=$PWD PGUSER=bench PGDATABASE=postgres
$as initdb --no-sync -U bench data
$as postgres -D data -k $PWD --listen_addresses= --fsync=off --autovacuum=off &
until pg_isready; do sleep 0.1; done
pgbench -i -s 5
exec pgbench -n -S -c 4 -T 3600 --log
"""
REDIS = """
(sleep 0.2; exec redis-benchmark -s redis -n 2000000000 -r 300000 -P 16 -c 8 -t set) &
exec redis-server --port 0 --unixsocket redis --save ''
"""
WORKLOADS = {
    "stream": Workload(f"exec {STEADY} triad 196608", traffic_bytes=4 << 20),
    "chase": Workload(f"exec {STEADY} chase 131072", traffic_bytes=8192 * 64),
    "cached": Workload(f"exec {STEADY} chase 2048"),
    "xz": Workload("exec xz -6 -T1 -c text text text text", "rchar", 5),
    "Redis": Workload(REDIS, "rchar", 3),
    "PostgreSQL": Workload(POSTGRES, warm_up_s=2),
    "registers": Workload(f"exec {STEADY} registers 64"),
}
NEIGHBOURS = {
    "stream": WORKLOADS["stream"],
    "chase": WORKLOADS["chase"],
    "hog": Workload(f"exec {STEADY} memset 196608"),
}

# The rates in one round, by (whose rate, what ran on the other CPU).
Round = dict[tuple[str, str], float]


@dataclass(frozen=True)
class Task:
    pid: int
    counter: str

    def progress(self) -> float:
        if self.counter == "faults":
            return int(Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[7])
        text = Path(f"/proc/{self.pid}/io").read_text()
        return int(re.findall(rf"{self.counter}: (\d+)", text)[0])

    def is_under_way(self) -> bool:
        """The shell has replaced itself, and the program is getting on."""
        before = self.progress()
        time.sleep(0.2)
        return Path(f"/proc/{self.pid}/comm").read_text() != "sh\n" and self.progress() > before

    @contextmanager
    def resumed(self) -> Iterator[None]:
        os.killpg(self.pid, signal.SIGCONT)
        yield
        os.killpg(self.pid, signal.SIGSTOP)


@contextmanager
def started(workload: Workload, cpu: int, directory: Path) -> Iterator[Task]:
    """Warms it up, and leaves it stopped."""
    argv = ["taskset", "-c", str(cpu), "sh", "-c", workload.script]
    null = subprocess.DEVNULL
    with subprocess.Popen(
        argv, cwd=directory, stdout=null, stderr=null, preexec_fn=os.setpgrp
    ) as process:
        try:
            task = Task(process.pid, workload.progress)
            with task.resumed():
                await_true(task.is_under_way)
                time.sleep(workload.warm_up_s)
            yield task
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
                os.killpg(process.pid, signal.SIGCONT)
    if workload.script is POSTGRES:
        await_true(lambda: not (directory / "data/postmaster.pid").exists())


def rates_of(*tasks: Task) -> list[float]:
    with ExitStack() as stack:
        for task in tasks:
            stack.enter_context(task.resumed())
        time.sleep(SETTLE_S)
        start, before = time.monotonic(), [task.progress() for task in tasks]
        time.sleep(WINDOW_S)
        elapsed, after = time.monotonic() - start, [task.progress() for task in tasks]
    return [(last - first) / elapsed for first, last in zip(before, after)]


def clone(original: Task, workload: Workload, profile: Path, *options: str) -> None:
    argv = [str(PRONY), "clone", "-o", str(profile), f"--pid={original.pid}", *options]
    with original.resumed():
        start, before = time.monotonic(), original.progress()
        said = subprocess.run(argv, check=True, stderr=subprocess.PIPE, text=True).stderr
        rate = (original.progress() - before) / (time.monotonic() - start)
    if "--no-probe" not in options:
        for line in re.findall(r".*probed.*|cannot tell(?s:.*)", said):
            note(" ".join(line.split()))
        if workload.traffic_bytes:
            note(f"true traffic {rate * workload.traffic_bytes / 2**30:.3g} GiB per second")


def flat_out_replay(profile: Path) -> Workload:
    document = json.loads(profile.read_text())
    for step in document["levels"][0]["steps"]:
        step["page-faults"] = max(step.get("page-faults", 0), MARKER_FAULTS)
    profile.write_text(json.dumps(document))
    argv = [str(PRONY), "replay", str(profile), "--workers=1", "--level=200", "--duration=1h"]
    return Workload(f"{shlex.join(argv[:-1])} --duration=1ms; exec {shlex.join(argv)}", "faults", 1)


def run_round(subjects: dict[str, Task], neighbours: dict[str, Task], dice: random.Random) -> Round:
    rates: Round = {}
    for name in "stream", "chase":
        (rates[name, "alone"],) = rates_of(neighbours[name])
    for subject in dice.sample(list(subjects), len(subjects)):
        rates_of(subjects[subject])  # refills the caches
        for name in dice.sample([*neighbours, "alone"], len(neighbours) + 1):
            if name == "alone":
                (rates[subject, name],) = rates_of(subjects[subject])
            else:
                rates[subject, name], rates[name, subject] = rates_of(
                    subjects[subject], neighbours[name]
                )
    return rates


def share_a_die(cpus: Sequence[int]) -> bool:
    return float(output_of(program("line_transfer"), *cpus[:2])) < SAME_DIE_NS


def rounds_on_one_die(cpus: Sequence[int], one_round: Callable[[], Round]) -> list[Round]:
    """On separate dies, two CPUs hardly contend, and any replay would pass. A host tends to bring
    idle ones together."""
    rounds: list[Round] = []
    deadline = time.monotonic() + PATIENCE_S
    while len(rounds) < ROUNDS and time.monotonic() < deadline:
        if share_a_die(cpus):
            rates = one_round()
            rounds += [rates] * share_a_die(cpus)
        else:
            time.sleep(0.02)
    if len(rounds) < MIN_ROUNDS:
        raise Unavailable("the first two CPUs rarely share their last level of cache")
    return rounds


def try_workload(
    workload: Workload, cpus: Sequence[int], neighbours: dict[str, Task], directory: Path
) -> list[Round]:
    with ExitStack() as stack:
        original = stack.enter_context(started(workload, cpus[0], directory))
        subjects = {"original": original, "again": original}
        for name, options in (
            ("replay", [f"--duration={CLONE_S}s"]),
            ("unprobed", ["--duration=1s", "--no-probe"]),
        ):
            profile = directory / f"{name}.json"
            clone(original, workload, profile, *options)
            subjects[name] = stack.enter_context(
                started(flat_out_replay(profile), cpus[0], directory)
            )
        rounds = rounds_on_one_die(cpus, partial(run_round, subjects, neighbours, random.Random(1)))
    return rounds


def speed(rounds: Sequence[Round], name: str, beside: str) -> float:
    return sum(rates[name, beside] for rates in rounds) / sum(
        rates[name, "alone"] for rates in rounds
    )


def slowdown_pct(rounds: Sequence[Round], subject: str, neighbour: str) -> float:
    return 100 * (1 / speed(rounds, neighbour, subject) - 1)


def loss_pct(rounds: Sequence[Round], subject: str) -> float:
    return 100 * (1 - speed(rounds, subject, "hog"))


def bootstrap(
    statistic: Callable[[Sequence[Sequence[Round]]], float], results: Sequence[Sequence[Round]]
) -> Estimate:
    dice = random.Random(1)
    values = sorted(
        statistic([dice.choices(rounds, k=len(rounds)) for rounds in results]) for _ in range(1000)
    )
    return Estimate(statistic(results), values[25], values[-26])


def slowdown_error(subject: str, results: Sequence[Sequence[Round]]) -> float:
    return statistics.fmean(
        abs(slowdown_pct(rounds, subject, name) - slowdown_pct(rounds, "original", name))
        for rounds in results
        for name in ("stream", "chase")
    )


def loss_error(subject: str, results: Sequence[Sequence[Round]]) -> float:
    (rounds,) = results
    return loss_pct(rounds, subject) - loss_pct(rounds, "original")


def describe(rounds: Sequence[Round]) -> None:
    note(f"{len(rounds)} rounds")
    for subject in "original", "again", "replay", "unprobed":
        stream, chase = (slowdown_pct(rounds, subject, name) for name in ("stream", "chase"))
        loss = loss_pct(rounds, subject)
        note(
            f"{subject:9} slows a stream {stream:3.0f}%, a chase {chase:3.0f}%; loses {loss:3.0f}%"
        )


def judge_ranking(results: dict[str, list[Round]]) -> None:
    """Only pairs whose originals differ beyond the noise have an order."""

    def gap(subject: str, pair: Sequence[Sequence[Round]]) -> float:
        return loss_pct(pair[0], subject) - loss_pct(pair[1], subject)

    ordered, swapped = 0, []
    for names in combinations(results, 2):
        pair = [results[name] for name in names]
        original = bootstrap(partial(gap, "original"), pair)
        if original.low * original.high > 0:
            ordered += 1
            swapped += [" and ".join(names)] * (gap("replay", pair) * original.value < 0)
    count = Estimate(len(swapped), len(swapped), len(swapped) if ordered else float("inf"))
    judge(f"of {ordered} ordered pairs, those that the replays swap {swapped}", count, at_most=0)


def judge_all(results: dict[str, list[Round]]) -> None:
    if "registers" in results:
        for name in "stream", "chase":
            slowdown = bootstrap(
                lambda one: slowdown_pct(one[0], "replay", name), [results["registers"]]
            )
            judge(f"a register loop's replay slows a {name}, %", slowdown, at_most=3)
    results = {name: rounds for name, rounds in results.items() if name != "registers"}
    if not results:
        return
    every = list(results.values())
    error, again, unprobed = (
        bootstrap(partial(slowdown_error, subject), every)
        for subject in ("replay", "again", "unprobed")
    )
    judge("mean error in the neighbours' slowdown, points", error, at_most=8)
    note(f"A/A {again}; with --no-probe {unprobed}")
    for name, rounds in results.items():
        error, again = (bootstrap(partial(loss_error, it), [rounds]) for it in ("replay", "again"))
        judge(f"{name}: error in the loss beside a hog, points", error, at_most=10, at_least=-10)
        note(f"A/A {again}")
    judge_ranking(results)


def write_text(path: Path) -> None:
    """Random lines of source code, which xz compresses at a steady rate."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    lines = [line for source in sources for line in source.read_bytes().splitlines(keepends=True)]
    path.write_bytes(b"".join(random.Random(1).choices(lines, k=1_500_000)))


def measure(workloads: dict[str, Workload]) -> dict[str, list[Round]]:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Unavailable("it needs two CPUs")
    results = {}
    with scratch() as directory, ExitStack() as stack:
        write_text(directory / "text")

        neighbours = {
            name: stack.enter_context(started(workload, cpus[1], directory))
            for name, workload in NEIGHBOURS.items()
        }
        for name, workload in workloads.items():
            note(f"{name}:")
            try:
                results[name] = try_workload(workload, cpus, neighbours, directory)
                describe(results[name])
            except Unavailable as lack:
                note(f"left out of every figure below: {lack}")
    return results


def run() -> None:
    need("xz-utils", "redis-server", "postgresql")
    calibrate_probe()
    chosen = os.environ.get("WORKLOADS", "").split() or WORKLOADS
    judge_all(measure({name: WORKLOADS[name] for name in chosen}))
