"""the Python package: its import, a region's cost, and its CPU times against getrusage"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from harness import BUILD, ROOT, interleave, judge, median, note, ratio

NOBODY = 65534
ROUNDS = 7

IMPORT = """
import time
start = time.perf_counter()
import prony
print(1e3 * (time.perf_counter() - start))
"""

REGION = """
import time, prony
{}
def loop():
    for _ in range(100_000):
        with prony.region("assemble matrix"):
            pass
with prony.region("outer"):
    start = time.process_time()
    loop()
    print(10 * (time.process_time() - start))
"""

SHORT_REGIONS = """
import time, prony
cpu_s = {"sleep": 0.0, "compute": 0.0}
def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
for name, work in 10 * [("sleep", time.sleep), ("compute", compute)]:
    with prony.region(name):
        start = time.thread_time()
        work(0.02)
        cpu_s[name] += time.thread_time() - start
with prony.measure("cmd.cpu_s") as whole:
    compute(0.1)
watts = whole.energy.value / whole.meters["cmd.cpu_s"].value
for name, seconds in cpu_s.items():
    meters = prony.regions()[name].meters
    print(meters["wall_energy_estimate_j"].value / watts, meters["cpu_s"].value, seconds)
"""

Python = Callable[..., str]


def installed_in(directory: Path) -> Python:
    """Returns a function that runs a program as nobody, with the package's bytecode compiled."""
    shutil.copytree(ROOT / "bindings/python/prony", directory / "prony")
    shutil.copy(BUILD / "libprony.so.1", directory / "prony")
    shutil.copy(ROOT / "tests/programs/python_workloads.py", directory)
    subprocess.run([sys.executable, "-m", "compileall", "-q", directory], check=True)
    directory.chmod(0o755)
    user = NOBODY if os.geteuid() == 0 else None
    return lambda *argv: subprocess.check_output(
        [sys.executable, *argv], cwd=directory, user=user, group=user, text=True
    )


def judge_speed(python: Python) -> None:
    programs = [IMPORT, REGION.format(""), REGION.format(""), REGION.format("import asyncio")]

    def timing(text: str) -> Callable[[], float]:
        return lambda: float(python("-c", text))

    importing, region, again, with_asyncio = interleave(list(map(timing, programs)), 11)
    judge("ms to import", median(importing), at_most=20)
    judge("us for a region", median(region), at_most=2)
    judge("us for a region, once asyncio is imported", median(with_asyncio), at_most=2)
    note(f"A/A {ratio(region, again)}")


def judge_cpu_time(python: Python) -> None:
    for name in "pool", "child", "threads", "tasks":
        runs = [json.loads(python("python_workloads.py", name, "0.5")) for _ in range(ROUNDS)]
        for way in "measure", "region":
            found = median([one[way] / one["getrusage"] for one in runs])
            judge(f"{name}: {way} over getrusage", found, at_least=0.95, at_most=1.05)


def judge_short_regions(python: Python) -> None:
    """Each run gives, for both regions, the CPU time that its energy implies, the CPU time that it
    reports, and that of its body alone."""
    runs = [list(map(float, python("-c", SHORT_REGIONS).split())) for _ in range(ROUNDS)]
    sleep, sleep_cpu, sleep_body, compute, _, compute_body = zip(*runs)
    within = {"at_least": 0.9, "at_most": 1.1}
    judge(
        "computing: energy over that of its body's CPU time", ratio(compute, compute_body), **within
    )
    judge("sleeping: energy over that of its CPU time", ratio(sleep, sleep_cpu), **within)
    note(f"over that of its body alone, without the markers: {ratio(sleep, sleep_body)}")
    note(f"sleeping over computing: {ratio(sleep, compute)}")


def run() -> None:
    with tempfile.TemporaryDirectory() as directory:
        python = installed_in(Path(directory))
        judge_speed(python)
        judge_cpu_time(python)
        judge_short_regions(python)
