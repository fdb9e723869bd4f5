"""the daemon's cost at its default rate, at 1 kHz with a logger, and on many simulated CPUs"""

import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Iterator, Optional

from background import cores_used, running
from bench_sampler import perf_sample_us
from harness import (
    PRONY,
    ROOT,
    Estimate,
    Word,
    interleave,
    judge,
    median,
    note,
    output_of,
    program,
    ratio,
)


@contextmanager
def daemon(*argv: Word, env: Optional[dict[str, str]] = None) -> Iterator[tuple[int, str]]:
    """Gives its process id and its board, once it publishes."""
    options: dict[str, Any] = {"env": {**os.environ, **(env or {})}, "stderr": subprocess.PIPE}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as board:
        with running(PRONY, "daemon", "--board", board, *argv, **options) as process:
            if not any("publishing" in line for line in process.stderr or []):
                raise RuntimeError("the daemon did not start")
            yield process.pid, board


def own_mib(pid: int, board: str) -> float:
    """All but the files that it shares with other programs."""
    kib = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return (int(kib) * 1024 + sum(path.stat().st_size for path in Path(board).iterdir())) / 2**20


def at_the_default_rate() -> None:
    with daemon() as (pid, board):
        time.sleep(0.5)
        idle = [100 * cores_used(1, pid) for _ in range(7)]
        spin = ["timeout", "8", "sh", "-c", "while :; do :; done"]
        with running(*spin), running(*spin):  # the probes visit only CPUs that are busy
            busy = [100 * cores_used(1, pid) for _ in range(7)]
        mib = own_mib(pid, board)
    judge("% of a core, on an idle machine", median(idle), at_most=0.5)
    judge("% of a core, with two CPUs busy", median(busy), at_most=0.5)
    judge("its own memory, MiB", Estimate(mib, mib, mib), at_most=5)


def logged_sample_us() -> float:
    with daemon("-i", "1ms") as (pid, board), tempfile.NamedTemporaryFile("r") as file:
        with running(PRONY, "log", "--board", board, "-f", file.name) as logger:
            time.sleep(0.3)
            cores = cores_used(0.5, pid, logger.pid)
        times = [float(line.split(",")[0]) for line in file if line[0].isdigit()]
        return 1e6 * cores * times[-1] / (len(times) - 1)


def simulated(root: Path, cpus: int) -> dict[str, str]:
    """A server with clock, energy and temperature registers. The simulator's own work counts."""
    sys.path.insert(0, str(ROOT / "tests/cli/helpers"))
    simulator = importlib.import_module("simulator")
    now = simulator.TIME
    machine = simulator.Machine(root / str(cpus), packages=2, cores=cpus // 4, threads=2)
    machine.registers({0x10: now * 2.5e9, 0xE7: now * 2.5e9, 0xE8: now * 2.9e9})
    machine.registers({0x606: 0xA0E03, 0x611: now * 1e6 + 1, 0x1A2: 100 << 16, 0x19C: 0x88280000})
    return dict(machine.sysroot())


def on_many_cpus() -> None:
    counts = [8, 8, 64, 256]
    with tempfile.TemporaryDirectory() as root:
        machines = {cpus: simulated(Path(root), cpus) for cpus in set(counts)}

        def us_for_each_cpu(cpus: int) -> float:
            with daemon(env=machines[cpus]) as (pid, _):
                time.sleep(0.15)
                return 1e5 * cores_used(0.5, pid) / cpus

        costs = interleave([partial(us_for_each_cpu, cpus) for cpus in counts], 6)
    few, again, some, many = costs
    judge("cost for each CPU, 256 over 8", ratio(many, few), at_most=1.25)
    medians = ", ".join(f"{statistics.median(each):.1f}" for each in (few, some, many))
    note(f"8, 64, 256 CPUs: {medians} us; 256 over 64 {ratio(many, some)}; A/A {ratio(few, again)}")


def at_a_kilohertz() -> None:
    if os.geteuid() != 0:
        note("skipped at 1 kHz: counting on whole CPUs needs root")
        return

    def bare_loop_us() -> float:
        return float(output_of(program("sample_loop"), "bare", 1).split()[1])

    trials = [logged_sample_us, logged_sample_us, perf_sample_us, bare_loop_us]
    ours, again, perf, bare = interleave(trials, 11)
    judge("at 1 kHz with a logger, over perf's CPU for a sample", ratio(ours, perf), at_most=1 / 5)
    costs = ", ".join(f"{statistics.median(each):.1f}" for each in (ours, bare, perf))
    note(f"both together, a bare loop of reads, perf: {costs} us; A/A {ratio(ours, again)}")
    note(f"the bare loop over perf: {ratio(bare, perf)}")


def run() -> None:
    at_the_default_rate()
    at_a_kilohertz()
    on_many_cpus()
