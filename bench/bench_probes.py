"""the probes that follow a command: the clock of short runs, and what they cost the command"""

import json
import subprocess
from typing import Sequence

from harness import PRONY, Word, interleave, judge, median, note, program, rate, words

RUNS = 400
ROUNDS = 11


def clock_error_pct(seconds: float, *chain: Word) -> float:
    command = words([PRONY, "stat", "--json", program("reference_clock"), seconds, *chain])
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    probed = json.loads(done.stderr)["meters"]["system.clock_mhz"]["value"]
    return 100 * (float(probed) / float(done.stdout) - 1)


def clock() -> None:
    for seconds, runs in (0.02, RUNS), (0.05, RUNS // 2):
        errors = [clock_error_pct(seconds, "multiply") for _ in range(runs)]
        hits = rate(sum(abs(error) <= 3 for error in errors), runs)
        name = f"of {runs} unpinned runs of {1000 * seconds:.0f} ms, clocks within 3%"
        judge(name, hits, at_least=0.99 * runs)
        note(f"median error {median(errors)}%; worst {max(errors, key=abs):+.1f}%")
    errors = [clock_error_pct(0.02) for _ in range(100)]
    note(
        f"against single-cycle instructions, which a sibling delays: median {median(errors)}%;"
        f" {sum(abs(error) <= 3 for error in errors)} of 100 within 3%"
    )


def lost_pcts(wrapper: Sequence[Word], spans: Sequence[float]) -> list[float]:
    """The share of each span in which the command was kept from running."""
    script = "; ".join(f"{program('interruptions')} {seconds}" for seconds in spans)
    command = words([*wrapper, "sh", "-c", script])
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [float(line) for line in output.split()]


def cost(rounds: int, *spans: tuple[str, float, float]) -> None:
    """Each span has a name, a length and a target."""
    lengths = [seconds for _, seconds, _ in spans]
    runs: list[list[list[float]]] = [[], [], []]

    def trial(index: int, *wrapper: Word) -> float:
        runs[index].append(lost_pcts(wrapper, lengths))
        return 0

    interleave([lambda: trial(0, PRONY, "stat"), lambda: trial(1), lambda: trial(2)], rounds)
    for i, (name, _, limit) in enumerate(spans):
        probed, again = (
            median([one[i] - bare[i] for one, bare in zip(runs[index], runs[1])])
            for index in (0, 2)
        )
        judge(f"% of the command's time lost {name}", probed, at_most=limit)
        note(f"A/A {again}; {rounds} rounds")


def run() -> None:
    clock()
    cost(3 * ROUNDS, ("in a run of 0.3 s", 0.3, 1))
    cost(ROUNDS, ("in its first two seconds", 2, 1), ("after them", 1, 0.5))
