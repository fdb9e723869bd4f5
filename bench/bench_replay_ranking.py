"""which machine prony replay finds more efficient, of two simulated ones whose curves cross"""

import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Optional

from harness import PRONY, ROOT, Estimate, Word, judge, median, need, note, output_of, words

ROUNDS = 6
PROFILE = {"prony_load": 1, "levels": [{"steps": [{"seconds": 0.5, "user-time": 5e8}]}]}

# Watts when idle, and for each busy CPU. They cross at a quarter of a CPU: 50% of the profile.
CURVES = {"frugal": (20, 200), "flat": (60, 40), "frugal_again": (20, 200)}
WINNERS = {0: "frugal.json", 25: "frugal.json", 75: "flat.json", 100: "flat.json"}

Ranges = list[dict[str, Any]]


def replay_on_each_machine(directory: Path) -> None:
    simulated = importlib.import_module("replay_results")
    (directory / "load.json").write_text(json.dumps(PROFILE))
    for name, curve in CURVES.items():
        machine = simulated.machine_with_curve(directory / name, *curve)
        argv: list[Word] = [PRONY, "replay", "load.json", "--levels=0,30,70,110", "--json"]
        argv += ["-o", f"{name}.json"]
        subprocess.run(words(argv), env=machine.live(), cwd=directory, check=True)


def ranges_of(directory: Path, *names: str) -> Ranges:
    results = [directory / f"{name}.json" for name in names]
    return list(json.loads(output_of(PRONY, "view", "--json", *results))["ranges"])


def winner_at(ranges: Ranges, load: float) -> Optional[str]:
    return next((at["winner"] for at in ranges if at["from_pct"] <= load <= at["to_pct"]), None)


def run() -> None:
    need("python3-pytest")
    sys.path.insert(0, str(ROOT / "tests/cli/helpers"))
    right, false_winners, crossings = 0, 0, []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory(prefix="prony-bench-") as name:
            replay_on_each_machine(Path(name))
            ranges = ranges_of(Path(name), "frugal", "flat")
            control = ranges_of(Path(name), "frugal", "frugal_again")
        right += all(winner_at(ranges, load) == winner for load, winner in WINNERS.items())
        false_winners += any(at["winner"] for at in control)
        crossings += [(at["from_pct"] + at["to_pct"]) / 2 for at in ranges if not at["winner"]]

    judge(
        "rounds with the right winner on each side", Estimate(right, right, right), at_least=ROUNDS
    )
    note(f"the curves cross at 50%; the middle of the range with no winner: {median(crossings)}")
    note(f"A/A: a winner between equal machines in {false_winners} of {ROUNDS} rounds")
