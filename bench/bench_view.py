"""what prony view takes for a million rows of 40 meters, and for ten times as many"""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from harness import PRONY, Word, judge, median, need, note, output_of, program, ratio, words

ROWS = 1_000_000
ROWS_A_TURN = 4000
ROUNDS = 6
SPIKE = 5000
CHROMIUM_FLAGS = (
    "headless dump-dom disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync"
).split()
GENERATOR = program("recording_rows")


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float
    page_mb: float


class View:
    """A running prony view. All share one CPU, and so its changes of speed."""

    def __init__(self, source: Word, page: Path) -> None:
        pinned: list[Word] = ["taskset", "-c", min(os.sched_getaffinity(0))]
        timed = [*pinned, "/usr/bin/time", "-f", "%e %U %S %M", PRONY, "view", source, "-o", page]
        self.page = page
        self.process = subprocess.Popen(words(timed), stdin=subprocess.PIPE, stderr=subprocess.PIPE)

    def feed(self, recording: IO[bytes], lines: int) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"".join(islice(recording, lines)))

    def cpu_so_far_s(self) -> float:
        pid = int(output_of("pgrep", "-P", self.process.pid))
        user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def finish(self, rows: int) -> Cost:
        """Also checks that the page has every row and meter, and the one row with a spike."""
        wall_s, user_s, system_s, peak_kib = map(float, self.process.communicate()[1].split())
        data = re.findall(r'type="application/json">(.*?)</script>', self.page.read_text())[0]
        recording = json.loads(data)["recordings"][0]
        meters = recording["meters"]
        if (recording["rows"], len(meters), meters["package7.temp_c"]["max"]) != (rows, 40, SPIKE):
            raise RuntimeError("the page does not show the recording")
        return Cost(wall_s, user_s + system_s, peak_kib / 1024, self.page.stat().st_size / 1e6)


def opening_s(page: Path) -> float:
    """From the start of navigation until the charts are drawn, by the clock of a new Chromium."""
    timed = page.with_name("timed.html")
    timer = '<script type="module">document.title = performance.now()</script>'
    timed.write_text(page.read_text() + timer)
    flags = [*CHROMIUM_FLAGS, *["no-sandbox"] * (os.geteuid() == 0)]
    with tempfile.TemporaryDirectory() as profile:
        flags.append(f"user-data-dir={profile}")
        argv = ["chromium", *(f"--{flag}" for flag in flags), timed.as_uri()]
        document = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    if "<canvas" not in document:
        raise RuntimeError("the page has no chart")
    return float(re.findall(r"<title>(.*?)</title>", document)[0]) / 1000


def million_rows(million: Path) -> None:
    costs = [View(million, million.with_name("short.html")).finish(ROWS) for _ in range(ROUNDS)]
    judge("a million rows of 40 meters, s", median([c.wall_s for c in costs]), at_most=5)
    note(f"from a file of {million.stat().st_size / 1e6:.0f} MB; {ROUNDS} rounds")
    judge("its memory, MiB", median([c.peak_mib for c in costs]), at_most=100)
    judge("its page, MB", median([c.page_mb for c in costs]), at_most=5)
    need("chromium")
    openings_s = [opening_s(million.with_name("short.html")) for _ in range(ROUNDS)]
    judge("opening it, s", median(openings_s), at_most=2)


def ten_times(million: Path, ten_million: IO[bytes]) -> None:
    """Each tenth of one long run is paired with a whole short run; the two are fed by turns."""
    long = View("-", million.with_name("long.html"))
    long.feed(ten_million, 2)  # the heading
    shorts, marks_s = [], [0.0]
    for _ in range(10):
        short = View("-", million.with_name("short.html"))
        with million.open("rb") as file:
            short.feed(file, 2)
            for _ in range(ROWS // ROWS_A_TURN):
                short.feed(file, ROWS_A_TURN)
                long.feed(ten_million, ROWS_A_TURN)
        shorts.append(short.finish(ROWS))
        marks_s.append(long.cpu_so_far_s())
    whole = long.finish(10 * ROWS)
    marks_s[-1] = whole.cpu_s

    shorts_s = [cost.cpu_s for cost in shorts]
    paces_s = [10 * (after - before) for before, after in zip(marks_s, marks_s[1:])]
    name = "ten times the rows, times the"
    judge(f"{name} CPU time (10, to a tenth)", ratio(paces_s, shorts_s), at_most=11)
    note(
        f"{10 * whole.cpu_s / sum(shorts_s):.3g} in all, {whole.cpu_s:.3g} s, through pipes;"
        f" A/A of successive short runs {ratio(shorts_s[1:], shorts_s)}"
    )
    judge(f"{name} memory", median([whole.peak_mib / c.peak_mib for c in shorts]), at_most=1)
    note(f"{whole.peak_mib:.3g} MiB, and a page of {whole.page_mb:.3g} MB")


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="prony-bench-") as name:
        million = Path(name) / "million.csv"
        with million.open("wb") as file:
            subprocess.run(words([GENERATOR, ROWS]), check=True, stdout=file)
        million_rows(million)
        with subprocess.Popen(words([GENERATOR, 10 * ROWS]), stdout=subprocess.PIPE) as generator:
            assert generator.stdout
            ten_times(million, generator.stdout)
