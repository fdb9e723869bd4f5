"""Processes that run while they are measured."""

import subprocess
import time
from contextlib import contextmanager
from typing import Any, Iterator

from harness import Word, words


@contextmanager
def running(*argv: Word, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(words(argv), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_s(*pids: int) -> float:
    """So far, with all their threads. The id is the one that clock_getcpuclockid() makes."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def cores_used(seconds: float, *pids: int) -> float:
    start, used = time.monotonic(), cpu_s(*pids)
    time.sleep(seconds)
    return (cpu_s(*pids) - used) / (time.monotonic() - start)
