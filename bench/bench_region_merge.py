"""how long stat takes to merge and print the regions of many processes"""

import json
import subprocess
import time

from harness import PRONY, Trial, interleave, judge, median, note, program, ratio


def merging(regions: int, processes: int) -> Trial:
    """All of stat's time outside the command, so its start-up and its JSON are included."""

    def trial() -> float:
        script = f"for i in $(seq {processes}); do {program('many_regions')} {regions}; done"
        start = time.perf_counter()
        done = subprocess.run([PRONY, "stat", "--json", "sh", "-c", script], capture_output=True)
        elapsed = time.perf_counter() - start
        report = json.loads(done.stderr)
        assert [row["calls"] for row in report["regions"]] == [processes] * regions
        return elapsed - float(report["meters"]["cmd.wall_s"]["value"])

    return trial


def run() -> None:
    sizes = [(4000, 10), (4000, 10), (1000, 10), (4000, 40)]
    usual, again, fewer, more = interleave([merging(*size) for size in sizes], 7)
    judge("seconds for 4,000 regions from 10 processes", median(usual), at_most=0.3)
    judge("4,000 regions over 1,000", ratio(usual, fewer), at_most=4.4)
    judge("40 processes over 10", ratio(more, usual), at_most=4.4)
    note(f"A/A {ratio(usual, again)}")
