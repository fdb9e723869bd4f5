"""what the eviction probe of clone costs the workload"""

import os
from functools import partial

from bench_probes import lost_pcts
from harness import PRONY, Trial, interleave, judge, median, note
from replay_trial import calibrate_probe

ROUNDS = 9


def lost_pct(*options: str) -> float:
    """After a first span, in which clone finds the command."""
    return lost_pcts([PRONY, "clone", "-o", os.devnull, *options], [0.2, 1])[1]


def run() -> None:
    calibrate_probe()
    unprobed: Trial = partial(lost_pct, "--no-probe")
    probed, bare, again = interleave([lost_pct, unprobed, unprobed], ROUNDS)
    cost, control = (median([a - b for a, b in zip(one, bare)]) for one in (probed, again))
    judge("% of a busy CPU's time lost to the probe", cost, at_most=1)
    note(f"A/A {control}; {ROUNDS} rounds")
