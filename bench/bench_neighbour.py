"""how often prony stat warns about memory, with and without a neighbour that started first"""

import json
import os
import subprocess
import tempfile
import time
from typing import Sequence

from harness import BUILD, PRONY, Trial, Word, interleave, judge, note, rate, usage_of, words

RUNS = int(os.environ.get("RUNS", 40))
WORKLOAD = BUILD / "tests/programs/workload"


def warns(command: Sequence[Word]) -> float:
    with tempfile.NamedTemporaryFile("r") as report:
        usage_of(PRONY, "stat", "--json", "-o", report.name, *command)
        return any("memory" in warning for warning in json.load(report)["warnings"])


def beside(neighbour: Sequence[Word], head_start_s: float) -> Trial:
    def trial() -> float:
        with subprocess.Popen(words(neighbour)) as process:
            try:
                time.sleep(head_start_s)
                return warns([WORKLOAD, "spin", 1])
            finally:
                process.terminate()

    return trial


def run() -> None:
    trials = [
        beside([WORKLOAD, "stream", 20], 0.3),
        lambda: warns([WORKLOAD, "spin", 1]),
        beside(["stress-ng", "--quiet", "--stream", 1, "--timeout", 20], 1),
        beside([WORKLOAD, "spin", 20], 0.1),
        lambda: warns([WORKLOAD, "stream", 1]),
    ]
    stores, quiet, stream, compute, own = (
        rate(int(sum(alarms)), RUNS) for alarms in interleave(trials, RUNS)
    )
    judge(f"alarms in {RUNS} runs beside streaming stores", stores, at_least=0.85 * RUNS)
    judge(f"alarms in {RUNS} quiet runs", quiet, at_most=0.1 * RUNS)
    note(f"beside stress-ng --stream: {stream}")
    note(f"beside a neighbour that only computes: {compute}")
    note(f"when the command itself does the streaming: {own}")
