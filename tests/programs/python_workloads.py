"""python_workloads.py NAME: prints the CPU time of a workload, by Prony and by getrusage."""

import asyncio
import json
import multiprocessing
import resource
import subprocess
import sys
import threading
import time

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


if __name__ == "__main__":
    with prony.region("start"):
        pass
    with prony.measure() as measurement, prony.region("work"):
        before = cpu_s()
        globals()[sys.argv[1]](float(sys.argv[2]))
        used = cpu_s() - before
    region = prony.regions()["work"]
    figures = {"measure": measurement.meters["cmd.cpu_s"], "region": region.meters["cpu_s"]}
    print(json.dumps({"getrusage": used, **{name: one.value for name, one in figures.items()}}))
