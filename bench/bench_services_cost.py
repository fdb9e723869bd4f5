"""the CPU time and memory of serve at 1,000 and 10,000 cgroups, and after 100,000 short ones"""

import os
import re
import signal
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from background import cpu_s
from cgroup_rig import Scraper, cgroups_of_our_own
from harness import Estimate, judge, median, note

PROCESSES, SHORT_LIVED, ALIVE = 5000, 100_000, 1000


def exactly(value: float) -> Estimate:
    return Estimate(value, value, value)


def container(number: int) -> str:
    return f"docker-{number:064x}.scope"


def populate(stack: ExitStack, groups: Any, count: int) -> list[int]:
    """Containers with quotas, which have every series."""
    for number in range(count):
        groups.set_quota(container(number), 1)
    pids = [os.posix_spawnp("sleep", ["sleep", "600"], os.environ) for _ in range(PROCESSES)]
    for pid in pids:
        stack.callback(os.waitpid, pid, 0)
    for number, pid in enumerate(pids):
        stack.callback(os.kill, pid, signal.SIGKILL)
        for directory in groups.directories(container(number % count)):
            (directory / "cgroup.procs").write_text(str(pid))
    return pids


def wake(pids: list[int]) -> None:
    """An idle cgroup would be cheaper to read."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
        os.kill(pid, signal.SIGCONT)


def await_scan(pid: int, count: int) -> None:
    """Returns just after the next one, which shows as a read of each cgroup."""

    def reads() -> int:
        return int(re.findall(r"syscr: (\d+)", Path(f"/proc/{pid}/io").read_text())[0])

    has_begun = False
    while True:
        before = reads()
        time.sleep(0.25)
        is_scanning = reads() - before > count / 20 + 50
        if has_begun and not is_scanning:
            return
        has_begun |= is_scanning


def measure(count: int, scans: int) -> tuple[list[float], float]:
    """The percentage of a core from each scan to the next, with one scrape; and the peak MiB."""
    shares = []
    with cgroups_of_our_own() as groups, ExitStack() as stack:
        pids = populate(stack, groups, count)
        scraper = Scraper(stack, "--max-cgroups", 2 * count)
        scraper.after_a_scan()
        wake(pids[:count])
        await_scan(scraper.pid, count)
        began = time.monotonic()
        for _ in range(scans):
            start, used = time.monotonic(), cpu_s(scraper.pid)
            wake(pids[:count])
            text = scraper.text()
            await_scan(scraper.pid, count)
            shares.append(100 * (cpu_s(scraper.pid) - used) / (time.monotonic() - start))
        note(
            f"{count} cgroups: a scan every {(time.monotonic() - began) / scans:.1f} s;"
            f" {text.count('} ')} series in {len(text) / 2**20:.1f} MiB"
        )
        peak_mib = scraper.resident_mib("VmHWM")
    return shares, peak_mib


def growth_in_churn() -> float:
    """The MiB by which the peak grows in the second half of the run, once the table is full."""
    peaks, seen = [], set()
    # The memory controller frees its cgroups late, and has only 65,535.
    only = "unified" if os.path.isdir("/sys/fs/cgroup/unified") else None
    with cgroups_of_our_own(only) as groups, ExitStack() as stack:
        scraper = Scraper(stack)
        for number in range(SHORT_LIVED):
            groups.create(container(number))
            if number >= ALIVE:
                groups.remove(container(number - ALIVE))
            if (number + 1) % ALIVE == 0:
                time.sleep(1)
                seen.update(re.findall(r'container_id="(\w+)"', scraper.text()))
                peaks.append(scraper.resident_mib("VmHWM"))
    half = peaks[len(peaks) // 2]
    note(f"{len(seen)} of them were exported; the peak went from {half:.1f} to {peaks[-1]:.1f} MiB")
    return peaks[-1] - half


def run() -> None:
    shares, mib = measure(1000, scans=6)
    judge("1,000 cgroups, % of a core", median(shares), at_most=1)
    judge("1,000 cgroups, peak MiB", exactly(mib), at_most=20)
    shares, mib = measure(10_000, scans=2)
    judge("10,000 cgroups, % of a core at worst", exactly(max(shares)), at_most=10)
    judge("10,000 cgroups, peak MiB", exactly(mib), at_most=200)
    judge("100,000 short-lived cgroups, growth in MiB", exactly(growth_in_churn()), at_most=1)
