"""The kernel's counts of a process, taken with none of Prony's code."""

import os
from collections import Counter
from pathlib import Path

from harness import Word, words

Counts = Counter[str]


def of_command(*argv: Word) -> Counts:
    """Runs it silently. Times are in microseconds."""
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    pid = os.posix_spawnp(str(argv[0]), words(argv), os.environ, file_actions=silence)
    _, status, usage = os.wait4(pid, 0)
    if status != 0:
        raise RuntimeError(f"{words(argv)} failed")
    return Counter(
        {
            "user-time": round(usage.ru_utime * 1e6),
            "system-time": round(usage.ru_stime * 1e6),
            "context-switches": usage.ru_nvcsw + usage.ru_nivcsw,
            "page-faults": usage.ru_minflt + usage.ru_majflt,
        }
    )


def of_tree(pid: int) -> Counts:
    """So far, of a running process and its descendants."""
    counts: Counts = Counter()
    try:
        fields = [""] * 4 + Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1:]
        tick_us = 1_000_000 // os.sysconf("SC_CLK_TCK")
        counts["page-faults"] = sum(map(int, fields[10:14]))
        counts["user-time"] = (int(fields[14]) + int(fields[16])) * tick_us
        counts["system-time"] = (int(fields[15]) + int(fields[17])) * tick_us
        for task in Path(f"/proc/{pid}/task").iterdir():
            for line in (task / "status").read_text().splitlines():
                if "ctxt_switches" in line:
                    counts["context-switches"] += int(line.split()[1])
            for child in (task / "children").read_text().split():
                counts.update(of_tree(int(child)))
    except (FileNotFoundError, ProcessLookupError):
        pass
    return counts
