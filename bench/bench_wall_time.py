"""stat's run-queue wait against that of every process, and the cost of polling for it"""

import json
import os
import subprocess
import sys
import time

from bench_accounting import CHILDREN, PIPES, cpu_s_of
from harness import PRONY, judge, median, note, words

# Reads each child's schedstat before it reaps it, which only a parent can be sure to do.
PARENT = """
import os, sys, time
count, at_once, spin_s, sleep_s = int(sys.argv[1]), int(sys.argv[2]), *map(float, sys.argv[3:])
def wait_s(pid): return int(open(f"/proc/{pid}/schedstat").read().split()[1]) / 1e9
total_s = 0
for i in range(count + at_once):
    if i >= at_once:
        pid = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT).si_pid
        total_s += wait_s(pid)
        os.waitpid(pid, 0)
    if i < count and os.fork() == 0:
        while time.process_time() < spin_s: pass
        time.sleep(sleep_s)
        os._exit(0)
print(total_s + wait_s("self"))
"""
WORKLOADS = {
    "2 children of 200 ms": (2, 2, 0.2, 0),
    "100 of 5 ms, 4 at once": (100, 4, 0.005, 0),
    "60 of 5 ms that sleep 10 ms, 3 at once": (60, 3, 0.005, 0.01),
}


def over_true_wait(work: tuple[float, ...]) -> float:
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    command = words([PRONY, "stat", "--json", *pinned, sys.executable, "-S", "-c", PARENT, *work])
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(json.loads(done.stderr)["meters"]["cmd.run_queue_s"]["value"]) / float(done.stdout)


def shares_of_a_cpu(until_input_ends: str) -> list[float]:
    """Prony's own, in percent, for each two seconds after the first three."""
    script = f"yes > /dev/null & {until_input_ends}; kill $!"
    prony = subprocess.Popen(words([PRONY, "stat", "-o", os.devnull, "sh", "-c", script]), **PIPES)
    time.sleep(3)
    shares = []
    for _ in range(6):
        before_s = cpu_s_of(prony.pid)
        time.sleep(2)
        shares.append(100 * (cpu_s_of(prony.pid) - before_s) / 2)
    prony.communicate()
    return shares


def judge_cost(title: str, command: str) -> None:
    shares = shares_of_a_cpu(command)
    judge(f"stat beside {title}, % of a CPU", median(shares), at_most=0.5)
    note(f"mean {sum(shares) / len(shares):.2f}")


def run() -> None:
    for title, work in WORKLOADS.items():
        ratios = [over_true_wait(work) for _ in range(6)]
        note(f"run-queue wait over the true one, {title}: {min(ratios):.2f} to {max(ratios):.2f}")

    judge_cost("a busy command with 2,000 threads", f"{CHILDREN} threads 2000")
    others = subprocess.Popen(words([CHILDREN, "processes", 3000]), **PIPES)
    assert others.stdout and others.stdout.readline()
    judge_cost("a busy command and 3,000 other processes", "cat")
    others.communicate()
