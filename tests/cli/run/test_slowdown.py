"""What stat says of the machine's effect on a run. The benchmarks check how true it is."""

import re

from pytest import approx
from support import as_nobody, needs_root, program, prony, stat_json, values

WORKLOAD = program("workload")
CAUSES = "core", "cache", "memory", "clock"


def test_the_causes_add_up_to_the_adjustment():
    meters = stat_json(WORKLOAD, "spin", 0.3)["meters"]
    figures = values(meters)
    pct = figures["cmd.slowdown_estimate_pct"]
    assert sum(figures[f"cmd.{cause}_slowdown_estimate_pct"] for cause in CAUSES) == approx(pct)

    adjusted = meters["cmd.adjusted_cpu_estimate_s"]
    assert adjusted["value"] * (1 + pct / 100) == approx(figures["cmd.cpu_s"])
    assert adjusted["low"] < adjusted["value"] < adjusted["high"]
    assert meters["system.core_contention_pct"]["quality"] == "probed"


@needs_root
def test_nobody_gets_a_verdict(public):
    loop = "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done"
    text = prony("stat", "sh", "-c", loop, binary=public / "prony", **as_nobody()).stderr
    assert re.search(r"ran about (as fast as|\d+% slower than) on a quiet machine", text)
    assert re.search(r"adjusted CPU time +~", text)
