"""Runs the programs of bench/tasks by turns, so that rivals meet the same moments of a noisy host.

Between its turns a program is stopped, since some runtimes spin while they are idle.
"""

import os
import random
import signal
import subprocess
from dataclasses import dataclass
from typing import Optional, Sequence

from harness import Usage, program, words

Turn = dict[str, Usage]  # by kernel


@dataclass(frozen=True)
class Entrant:
    runtime: str
    workers: Optional[int] = None
    max_slowdown: int = 0  # above 0, Prony's pool is governed


class Runner:
    def __init__(self, entrant: Entrant, kernels: str, rounds: int, turns: int) -> None:
        settings = {"OMP_NUM_THREADS": str(entrant.workers)} if entrant.workers else {}
        settings["MAX_SLOWDOWN"] = str(entrant.max_slowdown)
        self.phases = len(kernels.split(","))
        self.process = subprocess.Popen(
            words([program(f"kernels_{entrant.runtime}"), kernels, rounds, turns]),
            env={**os.environ, **settings},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.await_stop()

    def await_stop(self) -> None:
        end = os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if end and end.si_code != os.CLD_STOPPED and end.si_status != 0:
            raise RuntimeError(f"{self.process.args!r} failed")

    def turn(self) -> Turn:
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        lines = [self.process.stdout.readline().split() for _ in range(self.phases)]
        self.await_stop()
        return {name: Usage(float(wall), float(cpu)) for name, wall, cpu in lines}

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def by_turns(
    entrants: Sequence[Entrant], kernels: str, rounds: int, turns: int, starts: int
) -> list[list[Turn]]:
    """Gives each entrant's turns. Each of the starts has new processes, and so new pages."""
    results: list[list[Turn]] = [[] for _ in entrants]
    order, shuffler = list(range(len(entrants))), random.Random(1)
    for _ in range(starts):
        runners: dict[int, Runner] = {}
        try:
            for index in order:
                runners[index] = Runner(entrants[index], kernels, rounds, turns)
            for _ in range(turns):
                shuffler.shuffle(order)
                for index in order:
                    results[index].append(runners[index].turn())
        finally:
            for runner in runners.values():
                runner.close()
    return results
