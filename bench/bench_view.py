"""what prony view takes for a million rows of 40 meters, and for ten times as many"""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness import PRONY, Word, judge, median, note, program, ratio, words

ROWS = 1_000_000
ROUNDS = 6
SPIKE = 5000
GENERATOR = program("recording_rows")


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float
    page_mb: float


def view(source: Word, rows: int, page: Path, stdin: Optional[int] = None) -> Cost:
    """Also checks that the page has every row and meter, and the one row with a spike."""
    command = words(["/usr/bin/time", "-f", "%e %U %S %M", PRONY, "view", source, "-o", page])
    done = subprocess.run(command, check=True, stdin=stdin, stderr=subprocess.PIPE)
    wall_s, user_s, system_s, peak_kib = map(float, done.stderr.split())

    data = re.findall(r'type="application/json">(.*?)</script>', page.read_text())[0]
    recording = json.loads(data)["recordings"][0]
    meters = recording["meters"]
    if (recording["rows"], len(meters), meters["package7.temp_c"]["max"]) != (rows, 40, SPIKE):
        raise RuntimeError("the page does not show the recording")
    return Cost(wall_s, user_s + system_s, peak_kib / 1024, page.stat().st_size / 1e6)


def view_piped(rows: int, page: Path) -> Cost:
    """Ten million rows would be gigabytes on disk."""
    with subprocess.Popen(words([GENERATOR, rows]), stdout=subprocess.PIPE) as generator:
        assert generator.stdout
        return view("-", rows, page, generator.stdout.fileno())


def million_rows(recording: Path, page: Path) -> None:
    with recording.open("wb") as file:
        subprocess.run(words([GENERATOR, ROWS]), check=True, stdout=file)
    costs = [view(recording, ROWS, page) for _ in range(ROUNDS)]
    judge("a million rows of 40 meters, s", median([c.wall_s for c in costs]), at_most=5)
    note(f"from a file of {recording.stat().st_size / 1e6:.0f} MB; {ROUNDS} rounds")
    judge("its memory, MiB", median([c.peak_mib for c in costs]), at_most=100)
    judge("its page, MB", median([c.page_mb for c in costs]), at_most=5)
    recording.unlink()


def ten_times(page: Path) -> None:
    small, large = [view_piped(ROWS, page)], []
    for _ in range(ROUNDS):
        large.append(view_piped(10 * ROWS, page))
        small.append(view_piped(ROWS, page))

    # Each long run is held against the short ones on both sides of it, which cancels drift.
    small_s = [cost.cpu_s for cost in small]
    around_s = [(before + after) / 2 for before, after in zip(small_s, small_s[1:])]
    slowdown = ratio([cost.cpu_s for cost in large], around_s)
    judge("ten times the rows, times the CPU time (10, to a tenth)", slowdown, at_most=11)
    note(f"both through a pipe; A/A {ratio(small_s[1:], small_s)}; {ROUNDS} rounds")
    growth = ratio([cost.peak_mib for cost in large], [cost.peak_mib for cost in small])
    judge("ten times the rows, times the memory", growth, at_most=1)
    judge("its page, MB", median([cost.page_mb for cost in large]), at_most=5)


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="prony-bench-") as name:
        page = Path(name) / "page.html"
        million_rows(Path(name) / "million.csv", page)
        ten_times(page)
