"""a command's CPU time against perf's task clock, and the cost of following many threads"""

import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import BUILD, PRONY, Word, judge, median, note, words

CHILDREN = BUILD / "tests/programs/children"
PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
WORKLOADS: dict[str, tuple[Word, ...]] = {
    "20 waited children of 50 ms": ("waited", 20, 0.05),
    "20 ignored": ("ignored", 20, 0.05),
    "20 double-forked": ("detached", 20, 0.05),
    "200 waited of 5 ms": ("waited", 200, 0.005),
    "1,000 waited of 1 ms": ("waited", 1000, 0.001),
    "1,000 ignored of 1 ms": ("ignored", 1000, 0.001),
}


def accounts() -> dict[str, dict[str, Any]]:
    if os.geteuid() != 0:
        return {"this user": {}}
    nobody = pwd.getpwnam("nobody")
    return {"root": {}, "nobody": {"user": nobody.pw_uid, "group": nobody.pw_gid}}


def over_perf(place: Path, work: tuple[Word, ...], attach: bool, account: dict[str, Any]) -> float:
    """Both tools watch the same run, so the machine's noise cancels."""
    report = place / "report"
    report.unlink(missing_ok=True)
    stat = words([place / "prony", "stat", "--json", "-o", report])
    command = words([place / "children", *work])
    prony = server = subprocess.Popen(command if attach else stat + command, **PIPES, **account)
    assert server.stdin and server.stdout
    pid = server.stdout.readline().strip()
    if attach:
        prony = subprocess.Popen([*stat, "--pid", pid], **account)
    perf_stat = ["perf", "stat", "-x,", "-e", "task-clock", "-p", pid]
    perf = subprocess.Popen(perf_stat, stderr=subprocess.PIPE, text=True)
    time.sleep(0.3)

    print(file=server.stdin, flush=True)
    server.stdout.readline()
    server.communicate()
    prony.wait()
    perf.send_signal(signal.SIGINT)
    perf_s = float(perf.communicate()[1].split(",")[0]) / 1000
    return float(json.loads(report.read_text())["meters"]["cmd.cpu_s"]["value"]) / perf_s


def cpu_s_of(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # as clock_getcpuclockid encodes it


def cost_of_following(threads: int, attach: bool) -> tuple[float, float]:
    """Prony's CPU seconds until it has attached, and its share of a CPU from then on."""
    command = words([CHILDREN, "threads", threads])
    log = words([PRONY, "log", "-o", os.devnull, "--"])
    prony = server = subprocess.Popen(command if attach else log + command, **PIPES)
    assert server.stdout
    pid = server.stdout.readline().strip()
    if attach:
        prony = subprocess.Popen(words([PRONY, "stat", "-o", os.devnull, "--pid", pid]))
    time.sleep(1.5)
    start_s = cpu_s_of(prony.pid)
    time.sleep(4)
    share = (cpu_s_of(prony.pid) - start_s) / 4
    server.communicate()
    prony.wait()
    return start_s, 100 * share


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        place.chmod(0o777)
        for binary in PRONY, CHILDREN:
            shutil.copy(binary, place)
        for title, work in WORKLOADS.items():
            for user, account in accounts().items():
                for mode, attach in ("wrapped", False), ("--pid", True):
                    ratios = median([over_perf(place, work, attach, account) for _ in range(6)])
                    judge(f"{title}, {user}, {mode}", ratios, at_least=0.98, at_most=1.02)

    for title, threads, attach in ("stat --pid", 10000, True), ("log", 1000, False):
        starts, shares = zip(*(cost_of_following(threads, attach) for _ in range(6)))
        judge(f"{title} on {threads:,} idle threads, % of a CPU", median(shares), at_most=2)
        note(f"and {median(starts)} s of CPU time to start")
