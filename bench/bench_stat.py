"""what prony stat costs: start-up against perf stat, and its CPU time beside a command"""

import json
import tempfile
import time

from harness import BUILD, PRONY, Trial, Word, against, judge, median, peak_mib, usage_of


def wall_ms(tool: Word, idle_s: float) -> Trial:
    def trial() -> float:
        if idle_s:
            time.sleep(idle_s)
        else:
            usage_of(tool, "stat", "true")
        return 1000 * usage_of(tool, "stat", "true").wall_s

    return trial


def own_cpu_pct() -> float:
    """All that Prony uses, start-up included, as if the command had to wait for it."""
    with tempfile.NamedTemporaryFile("r") as report:
        workload = BUILD / "tests/programs/workload"
        total_s = usage_of(PRONY, "stat", "--json", "-o", report.name, workload, "spin", 5).cpu_s
        command_s = float(json.load(report)["meters"]["cmd.cpu_s"]["value"])
    return 100 * (total_s - command_s) / command_s


def run() -> None:
    for name, idle_s, rounds in ("back to back", 0, 101), ("after 2 s idle", 2, 9):
        ours, perf = wall_ms(PRONY, idle_s), wall_ms("perf", idle_s)
        against(f"stat true, {name}, over perf's", ours, perf, rounds, "ms", at_most=0.3)
    against(
        "its memory, over perf's",
        lambda: peak_mib(PRONY, "stat", "true"),
        lambda: peak_mib("perf", "stat", "true"),
        11,
        "MiB",
        at_most=0.5,
    )
    overheads = [own_cpu_pct() for _ in range(7)]
    judge("own CPU beside a 5 s CPU-bound command, %", median(overheads), at_most=0.5)
