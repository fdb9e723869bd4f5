"""python_workloads.py NAME: prints the CPU time of a workload, by Prony and by getrusage."""

import asyncio
import contextlib
import json
import multiprocessing
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import prony

BURN = "import time\nwhile time.process_time() < {}: pass"


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200))


def pool(seconds):
    with multiprocessing.get_context("fork").Pool(2) as workers:
        workers.map(burn, [seconds / 2] * 2)


def child(seconds):
    subprocess.run([sys.executable, "-S", "-c", BURN.format(seconds)], check=True)


def threads(seconds):
    team = [threading.Thread(target=burn, args=[seconds / 3]) for _ in range(3)]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()


def tasks(seconds):
    async def step():
        for _ in range(5):
            burn(seconds / 20)
            await asyncio.sleep(0.001)

    async def main():
        await asyncio.gather(step(), step(), asyncio.to_thread(burn, seconds / 2))

    asyncio.run(main())


def cpu_s():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def sampling_cpu_s():
    """getrusage includes Prony's sampling threads, which regions leave out."""
    tasks = Path("/proc/self/task").iterdir()
    total_ns = 0
    for task in tasks:
        with contextlib.suppress(OSError):
            if (task / "comm").read_text().startswith("prony-"):
                total_ns += int((task / "schedstat").read_text().split()[0])
    return total_ns / 1e9


if __name__ == "__main__":
    with prony.region("start"):
        pass
    with prony.measure() as measurement, prony.region("work"):
        before, sampling = cpu_s(), sampling_cpu_s()
        globals()[sys.argv[1]](float(sys.argv[2]))
        sampling, used = sampling_cpu_s() - sampling, cpu_s() - before
    region = prony.regions()["work"]
    figures = {"measure": measurement.meters["cmd.cpu_s"], "region": region.meters["cpu_s"]}
    reported = {name: one.value for name, one in figures.items()}
    print(json.dumps({"getrusage": used, "sampling": sampling, **reported}))
