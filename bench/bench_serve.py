"""the CPU that a scrape costs, against node_exporter with only its cpu and stat collectors"""

import http.client
import importlib
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from harness import PRONY, ROOT, Unavailable, Word, against, note, words

# Slower than serve's values change, so that no scrape gets a text that was made for another.
PAUSE_S = 1.3
ROUNDS = 8
BURST = 200
IDLE_S = 5


class Exporter:
    def __init__(self, stack: ExitStack, *argv: Word) -> None:
        self.process = stack.enter_context(
            subprocess.Popen(words(argv), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        )
        stack.callback(self.process.terminate)
        lines: Iterable[bytes] = self.process.stdout or []
        port = next(m[1] for line in lines if (m := re.search(rb"127\.0\.0\.1:([1-9]\d*)", line)))
        self.connection = http.client.HTTPConnection("127.0.0.1", int(port))
        stack.enter_context(closing(self.connection))
        self.series = self.scrape().count(b"} ")

    def cpu_us(self) -> float:
        """Of all its threads."""
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1000

    def scrape(self) -> bytes:
        self.connection.request("GET", "/metrics")
        body = self.connection.getresponse().read()
        if b"seconds_total" not in body:
            raise RuntimeError("the scrape has no counters")
        return body

    def lone_scrape_us(self) -> float:
        self.connection.close()
        time.sleep(PAUSE_S)
        return self.scrapes_us(1)

    def scrapes_us(self, count: int = BURST) -> float:
        before = self.cpu_us()
        for _ in range(count):
            self.scrape()
        time.sleep(0.005)  # the kernel adds a thread's time when it sleeps
        return (self.cpu_us() - before) / count


def node_exporter() -> Path:
    sys.path.insert(0, str(ROOT / "tests/cli/helpers"))
    debian = importlib.import_module("debian")
    try:
        return Path(debian.unpacked("prometheus-node-exporter"), "usr/bin/prometheus-node-exporter")
    except debian.NotAvailable as lack:
        raise Unavailable(str(lack)) from lack


def run() -> None:
    with ExitStack() as stack:
        peer = Exporter(
            stack,
            node_exporter(),
            *("--web.listen-address=127.0.0.1:0", "--web.disable-exporter-metrics"),
            *("--collector.disable-defaults", "--collector.cpu", "--collector.stat"),
        )
        ours = Exporter(stack, PRONY, "serve", "--listen", "127.0.0.1:0")
        note(f"{ours.series} labelled series against {peer.series}")
        name = "CPU for a scrape, against node_exporter"
        against(f"{name}: in a burst", ours.scrapes_us, peer.scrapes_us, ROUNDS, "us", 1)
        against(f"{name}: alone", ours.lone_scrape_us, peer.lone_scrape_us, ROUNDS, "us", 1)

        before = ours.cpu_us()
        time.sleep(IDLE_S)
        share = (ours.cpu_us() - before) / (IDLE_S * 1e4)
        note(f"between scrapes, sampling for itself, serve takes {share:.2f}% of a core")
