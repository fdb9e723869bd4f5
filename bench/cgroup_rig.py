"""What the benchmarks of the attribution table share: real cgroups, and a server to scrape."""

import importlib
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Optional
from urllib.request import ProxyHandler, build_opener

from background import running
from harness import PRONY, ROOT, Unavailable, Word


@contextmanager
def cgroups_of_our_own(only: Optional[str] = None) -> Iterator[Any]:
    sys.path.insert(0, str(ROOT / "tests/cli/helpers"))
    cgroups = importlib.import_module("cgroups")
    try:
        with cgroups.Cgroups(only) as groups:
            yield groups
    except cgroups.NoCgroups as lack:
        raise Unavailable(str(lack)) from lack


class Scraper:
    def __init__(self, stack: ExitStack, *options: Word) -> None:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        server = stack.enter_context(running(PRONY, "serve", "--listen", 0, *options, **pipes))
        self.pid = server.pid
        self.url = next(iter(server.stdout or [])).split()[-1]

    def text(self) -> str:
        with build_opener(ProxyHandler({})).open(self.url) as response:
            return str(response.read().decode())

    def scrape(self) -> dict[str, float]:
        lines = (line.rsplit(" ", 1) for line in self.text().splitlines() if line[0] != "#")
        return {name: float(value) for name, value in lines}

    def after_a_scan(self) -> dict[str, float]:
        """The first values that come from a scan later than this call."""
        idle = 'prony_attribution_energy_estimate_joules_total{part="idle",quality="estimated"}'
        before = self.scrape().get(idle)
        while (series := self.scrape()).get(idle) == before:
            time.sleep(0.2)
        return series

    def resident_mib(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024
