"""Recordings of a machine whose power follows a known law."""

import random
from collections import namedtuple
from datetime import datetime, timezone

from formula import TIME, text
from support import ROOT

GOLDEN_MODEL = ROOT / "tests/golden/model-v1.json"
PROCESSOR = "Intel(R) Xeon(R) Gold 6140 CPU @ 2.30GHz"
ORIGIN_S = 1767323040

State = namedtuple("State", "busy mhz instructions")


def true_watts(state):
    dynamic = 90 * state.busy**0.7 * (state.mhz / 3000) ** 2.3
    return 60 + 20 * state.busy + dynamic + 1e-9 * state.instructions


def random_states(count, seed=1, busy=(0, 1), counters=False):
    """Each lasts for five rows."""
    rng, states = random.Random(seed), []
    while len(states) < count:
        share = rng.uniform(*busy)
        instructions = counters * share * rng.uniform(5e9, 6e10)
        states += [State(share, rng.uniform(1500, 3500), instructions)] * 5
    return states[:count]


def set_busy_time(machine, busy_s, hertz=10_000):
    """Each CPU has been busy for this formula's seconds. By default the ticks are a hundred times
    too many, so that a short reading has an exact share."""
    ticks = [busy_s * hertz, " 0 0 ", (TIME - busy_s) * hertz + 1, " 0 0 0 0 0 0\n"]
    names = ["", *(cpu.id for cpu in machine.cpus)]
    machine.file("proc/stat", text(*(part for name in names for part in (f"cpu{name} ", *ticks))))


def utc(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def write_recording(path, states, meters=("energy_j", "clock_mhz"), processor=PROCESSOR, cpus=8):
    """One row a second, with busy time and these meters of the system."""
    lines = [
        "# prony recording,1",
        f"# origin,{utc(ORIGIN_S)},0",
        f'# machine,"{processor}",{cpus},2300,node1',
        ",".join(["time_s", *(f"system.{name}" for name in ("busy_pct", *meters))]),
        ",".join(["0", "", *("0" if name[-2:] in ("_j", "ns") else "" for name in meters)]),
    ]
    joules = instructions = 0
    for second, state in enumerate(states, 1):
        joules += true_watts(state)
        instructions += state.instructions
        cells = {
            "energy_j": joules,
            "platform_power_w": 2 * true_watts(state),
            "wall_power_estimate_w": 100,
            "clock_mhz": state.mhz,
            "instructions": instructions,
        }
        lines.append(",".join(map(str, [second, 100 * state.busy, *map(cells.get, meters)])))
    path.write_text("\n".join(lines) + "\n")
    return path


def write_meter(path, states, late_s=0, heading="Power (W)", cell=true_watts):
    """An external meter's log, which starts before the recording and has four rows a second."""
    lines = [f"Time,Voltage (V),{heading}"]
    for quarter, state in enumerate([states[0]] * 40 + [s for s in states for _ in range(4)], -39):
        lines.append(f"{utc(ORIGIN_S + late_s + quarter / 4)},230,{cell(state)}")
    path.write_text("\n".join(lines) + "\n")
    return path
