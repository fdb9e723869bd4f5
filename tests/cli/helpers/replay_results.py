"""Results of prony replay, from simulated machines or written from a known power curve."""

import json
from pathlib import Path
from typing import Any, Callable, Iterable

from formula import CPU_TIME, TIME, text
from simulated_sensors import zone
from simulator import Machine, intel
from support import ROOT

GOLDEN_RESULT = ROOT / "tests/golden/replay-v1.json"
RESULT_OF_1_0 = ROOT / "tests/golden/replay-1.0.0.json"


def machine_with_curve(
    root: Path, idle_w: float, busy_w: float, others: float = 0, **shape: Any
) -> Machine:
    """It draws `busy_w` more for each CPU that the process really keeps busy. Other processes keep
    `others` CPUs busy."""
    machine = Machine(root, intel(0x55, f"{root.name} CPU"), **shape)
    zone(machine, "0", "package-0", (TIME * idle_w + CPU_TIME * busy_w) * 1e6)
    busy = CPU_TIME + TIME * others

    def line(name: str, cpus: int) -> Any:
        ticks = busy * (100 * cpus / len(machine.cpus))
        return text(f"{name} ", ticks, " 0 0 ", TIME * (200 * cpus) - ticks, " 0 0 0 0 0 0\n")

    lines = [line("cpu ", len(machine.cpus)), *(line(f"cpu{cpu.id}", 1) for cpu in machine.cpus)]
    machine.file("proc/stat", text(*lines, "intr 1 0\nctxt 1\nprocs_running 1\nprocs_blocked 0"))
    return machine


def write_result(
    path: Path,
    watts: Callable[[float], float],
    maximum: float = 100,
    levels: Iterable[float] = range(100, -1, -10),
    spread: float = 0,
    **changes: Any,
) -> Path:
    """A graduated result of a host named as the file. With `spread`, its power is an estimate."""
    result = json.loads(GOLDEN_RESULT.read_text())
    template, result["levels"] = result["levels"][0], []
    for share in levels:
        load = share * maximum / 100
        power = {"value": watts(load), "unit": "W", "source": "powercap", "quality": "measured"}
        level = {"level_pct": load, "throughput_pct": load, "of_maximum_pct": share}
        level |= {"reached": True, "disturbed": False, "meters": {"power_w": power}}
        if spread:
            power |= {"low": watts(load) * (1 - spread), "high": watts(load) * (1 + spread)}
            level["meters"] = {"wall_power_estimate_w": power | {"quality": "estimated"}}
            level["energy_meter"] = "system.wall_energy_estimate_j"
        result["levels"].append(template | level)
    result["machine"]["host"] = path.stem
    path.write_text(json.dumps(result | {"max_throughput_pct": maximum, "warnings": []} | changes))
    return path


def crossing_pair(directory: Path, spread: float = 0) -> list[Path]:
    """Their curves cross at 80%. The small one can carry 200%, and the large one 400%."""
    return [
        write_result(directory / "small.json", lambda load: 20 + load, 200, spread=spread),
        write_result(directory / "large.json", lambda load: 80 + load / 4, 400, spread=spread),
    ]
