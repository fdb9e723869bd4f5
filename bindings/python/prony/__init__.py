"""Measure the CPU time and energy of Python code, and read the machine's meters.

    with prony.measure() as m:
        train()
    print(m.energy, m.meters["cmd.cpu_s"].value)
"""

from ._library import Error
from ._measure import Measurement, get, measure
from ._reading import Meters, Reading
from ._recording import read_recording, read_regions
from ._region import Region, region
from ._results import RegionResult, Regions, ThreadResult, regions

__version__ = "1.1.0"

__all__ = [
    "Error",
    "Measurement",
    "Meters",
    "Reading",
    "Region",
    "RegionResult",
    "Regions",
    "ThreadResult",
    "get",
    "measure",
    "read_recording",
    "read_regions",
    "region",
    "regions",
]
