"""NVIDIA GPUs behind a fake NVML (tests/preload/fake_nvml.c). Periods are (from, to) in seconds
since the library was first initialised."""

import csv
import math
import os
import shutil
from dataclasses import dataclass

from support import BUILD, SHARED

NEVER = math.inf, math.inf


@dataclass
class Gpu:
    """`power` is constant watts, or a list of (time, true watts, what the usual call reports)."""

    power: object
    model: str = "A100"
    counter: bool = True
    instant: bool = True
    refusal: int = 0
    lost: tuple = NEVER
    not_ready: tuple = NEVER
    stuck: tuple = NEVER

    @property
    def points(self):
        return self.power if isinstance(self.power, list) else [(0, self.power, self.power)]

    def joules(self, start, end):
        ends = [time for time, _, _ in self.points[1:]] + [math.inf]
        return sum(
            watts * max(0, min(until, end) - max(time, start))
            for (time, watts, _), until in zip(self.points, ends)
        )


def recorded_gpu(model, **options):
    """Plays a real GPU's readings under a load from about 1.4 s to 7.4 s."""
    with open(SHARED / "data/power/nvidia-step-response.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["gpu"] == model]
    points = [
        (
            int(row["time_ms"]) / 1000,
            float(row["power_draw_instant_w"] or row["power_draw_w"]),
            float(row["power_draw_w"]),
        )
        for row in rows
    ]
    return Gpu(points, model, **{"instant": bool(rows[0]["power_draw_instant_w"]), **options})


def uuid(index):
    return f"GPU-{index:x}7e1c9a2-5b1d-4c3e-9f00-6a2b8c4d1e5f"


class FakeNvml:
    """`env` is the environment in which a program finds these GPUs."""

    def __init__(self, directory, *gpus, reload=NEVER, init_error=0):
        self.gpus, self.log = gpus, directory / "nvml.log"
        directory.mkdir(exist_ok=True)
        shutil.copy(BUILD / "tests/preload/fake_nvml.so", directory / "libnvidia-ml.so.1")
        words = [init_error, *reload, len(gpus)]
        for index, gpu in enumerate(gpus):
            words += [uuid(index), gpu.model, gpu.refusal, int(gpu.counter), int(gpu.instant)]
            words += [*gpu.lost, *gpu.not_ready, *gpu.stuck, len(gpu.points)]
            words += [number for point in gpu.points for number in point]
        (directory / "nvml.script").write_text(" ".join(map(str, words)))
        self.log.touch()
        os.chmod(self.log, 0o666)
        self.env = {
            "LD_LIBRARY_PATH": str(directory),
            "FAKE_NVML": str(directory / "nvml.script"),
            "FAKE_NVML_LOG": str(self.log),
        }

    def times(self, event):
        lines = (line.split() for line in self.log.read_text().splitlines())
        return [float(time) for name, time in lines if name == event]

    def samples(self, index):
        """When a measurement sampled this GPU and got an answer."""
        return self.times(uuid(index))[1:]

    def joules(self, index):
        """What the GPU used between the first and last of those samples."""
        first, *_, last = self.samples(index)
        return self.gpus[index].joules(first, last)
