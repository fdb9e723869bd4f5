"""The results of this process's regions."""

from __future__ import annotations

import ctypes

from ._library import check, library, take_text
from ._reading import Meters, Reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _meters_of(readings: dict[str, dict[str, Any]]) -> Meters:
    meters = Meters()
    meters.update({name: Reading(**reading) for name, reading in readings.items()})
    return meters


class ThreadResult:
    """One thread's part of a region. The main thread's number is 0; `tid` is its native_id."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.thread: int = row["thread"]
        self.tid: int | None = row.get("tid")
        self.calls: int = row["calls"]
        self.time_s: float = row["time_s"]
        self.cpu_s: float = row["cpu_s"]

    def __repr__(self) -> str:
        return f"<thread {self.thread}: {self.time_s:.4g} s, {self.cpu_s:.4g} s of CPU>"


class RegionResult:
    """One region, with those nested in it. `threads` is empty if only the main thread ran it."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.path: str = row["path"]
        self.calls: int = row["calls"]
        self.brief: bool = row["brief"]
        self.shared: bool = row["shared"]
        self.meters = _meters_of(row["meters"])
        self.energy = self.meters.get("energy_j") or self.meters.get("wall_energy_estimate_j")
        self.threads = [ThreadResult(thread) for thread in row.get("threads", [])]

    def __repr__(self) -> str:
        return f"<region {self.path}: {self.meters['time_s']}, energy {self.energy or 'unknown'}>"


class Regions(dict[str, RegionResult]):
    """Regions by path, such as "train/epoch". Printing it gives the table of `prony stat`."""

    def __init__(self, document: dict[str, Any], table: str) -> None:
        super().__init__((row["path"], RegionResult(row)) for row in document["regions"])
        self.total = _meters_of(document["total"]["meters"])
        self.mistakes: int = document["mistakes"]
        self.first_mistake: str | None = document["first_mistake"]
        self.uncounted_children: str | None = document.get("uncounted_children")
        self._table = table

    def __str__(self) -> str:
        return self._table.rstrip()


def regions() -> Regions:
    """Takes a snapshot of this process's regions. Open regions are counted up to now."""
    import json

    native, handle = library(), ctypes.c_void_p()
    check(native.prony_regions_read(handle))
    try:
        document = json.loads(take_text(native.prony_regions_json(handle)))
        return Regions(document, take_text(native.prony_regions_table(handle)))
    finally:
        native.prony_regions_free(handle)
