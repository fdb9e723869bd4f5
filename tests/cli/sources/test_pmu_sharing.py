"""Commands that run for long leave most of the PMU to other tools, and keep all their meters."""

import pytest
from formula import TIME, integral
from recordings import column, parse, start_daemon
from simulator import Machine, amd, intel
from support import prony, prony_json, values, wait_for

RATES = {"cycles": 3e9, "instructions": 6e9, "cache-misses": 4e6, "branch-misses": 2e6}
INTEL_FLOPS = {0x03C7: 1, 0x04C7: 2, 0x18C7: 4, 0x60C7: 8, 0x80C7: 16}
PROCESSORS = {
    "skylake": (intel(0x55), 4, INTEL_FLOPS),
    "sapphire rapids": (intel(0x8F), 8, INTEL_FLOPS),
    "zen 3": (amd(0x19, 1), 6, {0x0F03: 1}),
}


def server(tmp_path, name="sapphire rapids", aperf=True):
    """The machine, its PMU, and the true rate of each of CPU 1's meters."""
    processor, counters, widths = PROCESSORS[name]
    machine = Machine(tmp_path / "m", processor, log=True)
    pmu = machine.core_pmu(counters=counters, taken=1)
    pmu.generic({event: TIME * rate for event, rate in RATES.items()})
    for config in widths:
        pmu.event(None, config, TIME * (1e4 * config))
    if aperf:
        registers = machine.pmu("msr", excludes=False)
        for number, register in enumerate(["tsc", "aperf", "mperf"]):
            registers.event(register, f"event={number}", TIME * 2.5e9)
    rates = {f"cpu1.{event.replace('-', '_')}": rate for event, rate in RATES.items()}
    rates["cpu1.flops"] = sum(1e4 * config * width for config, width in widths.items())
    return machine, pmu, rates


def record(machine, *argv, rows=40):
    return parse(prony("log", "-i", "20ms", "-n", rows, *argv, env=machine.live()).stdout)


def notes(recording):
    return {row[1]: row[-1] for row in recording.comments if row[0] == "# meter"}


@pytest.mark.parametrize("name, aperf", [*((name, True) for name in PROCESSORS), ("zen 3", False)])
def test_a_third_of_the_counters_give_every_meter(tmp_path, name, aperf):
    machine, pmu, rates = server(tmp_path, name, aperf)
    recording = record(machine, "cpu*")
    assert pmu.peak_demand() == PROCESSORS[name][1] // 3
    last = [row for row in recording.rows if row["cpu1.flops"]][-1]
    for meter, rate in rates.items():
        assert float(last[meter]) == pytest.approx(rate * float(last["time_s"]), rel=1e-3)
        assert "extrapolated" in notes(recording)[meter]


def test_a_rate_follows_the_load(tmp_path):
    machine, pmu, _ = server(tmp_path)
    pmu.generic({"cache-misses": integral(1e6, (0.5, 9e6))})
    rows = [row for row in record(machine, "cpu*", rows=70).rows if row["cpu1.cache_misses"]]
    first, last = ({name: float(row[name] or 0) for name in row} for row in (rows[-3], rows[-1]))
    rise = last["cpu1.cache_misses"] - first["cpu1.cache_misses"]
    assert rise / (last["time_s"] - first["time_s"]) == pytest.approx(9e6, rel=1e-3)


@pytest.mark.parametrize("argv", [["cpu*.cycles"], ["-e", "cycles", "cpu*"]])
def test_what_fits_or_is_named_is_counted_all_the_time(tmp_path, argv):
    machine, _, _ = server(tmp_path)
    recording = record(machine, *argv, rows=5)
    assert notes(recording)["cpu1.cycles"] == "" and column(recording, "cpu1.cycles")[-1] > 0


def test_the_daemon_keeps_its_meters_through_hotplug(tmp_path, start):
    machine, pmu, rates = server(tmp_path)
    start_daemon(start, "-i", "20ms", env=machine.live())

    def meters():
        return values(prony_json("get", "cpu*", status=None))

    wait_for(lambda: meters().keys() >= rates.keys())
    machine.set_online(1, False)
    wait_for(lambda: not meters().keys() & rates.keys())
    machine.set_online(1, True)
    wait_for(lambda: meters().keys() >= rates.keys())
    assert pmu.peak_demand() == 2
