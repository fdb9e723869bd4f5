"""Faults that users of other tools have met. test_info.py has those of the topology."""

import errno
import re
import time

import pytest
from formula import TIME, error, formula, steps
from pytest import approx
from simulated_sensors import (
    POWERCAP,
    aperf_pmu,
    chip,
    each_cpu,
    energies,
    link,
    measuring,
    temperatures,
    zone,
)
from simulator import CPU, Machine, amd, intel
from support import as_nobody, prony, prony_json, stat_json, values, wait_for

GUEST = intel(0x55, "Intel Xeon Processor", mhz=2499.998, flags="hypervisor")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "m", cores=4, log=True)


def get(env, *globs):
    return prony_json("get", "-i", "40ms", *globs, env=env)


def use(start, machine, *zones):
    """The report of a run in which each (number, name, joules, driver...) uses that much."""
    counters = {
        zone(machine, number, name, 10**9 * (1 + order), driver=(*driver, "intel-rapl")[0]): used
        for order, (number, name, used, *driver) in enumerate(zones)
    }
    with measuring(start, machine.sysroot()) as report:
        for order, (path, joules) in enumerate(counters.items()):
            machine.file(path, 10**9 * (1 + order) + round(joules * 1e6))
    return report


def is_flagged(report):
    told = [*report["warnings"], report["unavailable"].get("system.energy_j", "")]
    return any("could not be followed" in sentence for sentence in told)


def await_reads(machine, path, count=1):
    before = len(machine.reads(path))
    wait_for(lambda: len(machine.reads(path)) >= before + count)


# Energy


def test_a_forbidden_counter_is_not_0_watts(public):
    machine = Machine(public / "m")
    (machine.root / zone(machine, "0", "package-0", 5000)).chmod(0)
    env = {**machine.sysroot(), "PRONY_BOARD": str(public / "board")}
    report = stat_json("true", env=env, binary=public / "prony", **as_nobody())
    assert energies(report) == {} and "system.power_w" not in report["meters"]
    for meter in ("system.energy_j", "system.power_w", "cmd.energy_estimate_j"):
        reason = report["unavailable"][meter]
        assert f"no permission to read /{POWERCAP}/intel-rapl:0/energy_uj" in reason
        assert "sudo chmod" in reason


def test_a_zone_whose_target_a_container_hides(machine):
    target = "../../devices/virtual/powercap/intel-rapl/intel-rapl:0"
    link(machine, f"{POWERCAP}/intel-rapl:0", target)
    report = stat_json("true", env=machine.sysroot())
    reason = report["unavailable"]["system.energy_j"]
    assert energies(report) == {} and "listed, but its target is not visible" in reason
    assert "root" not in reason


def test_a_guest_without_rapl_still_runs(tmp_path):
    report = stat_json("true", env=Machine(tmp_path / "m", GUEST).sysroot())
    assert energies(report) == {} and "virtual machine" in report["unavailable"]["system.energy_j"]
    assert report["meters"]["cmd.wall_energy_estimate_j"]["quality"] == "estimated"
    assert report["meters"]["cmd.wall_s"]["value"] > 0


def test_a_wrap_does_not_make_energy_negative(machine, start):
    counter = zone(machine, "0", "package-0", 262142328850)
    with measuring(start, machine.sysroot()) as report:
        machine.file(counter, 1000000)
    assert energies(report)["system.energy_j"] == approx(2, abs=1e-4)


def test_two_wraps_between_the_ends_of_a_run_are_both_seen(machine, start):
    counter = zone(machine, "0", "package-0", 10_000_000, range=100_000_000)
    with measuring(start, machine.sysroot()) as report:
        now = machine.now()
        later = [(now + 0.12 * n, joules * 10**6) for n, joules in enumerate([50, 95, 70], 2)]
        machine.file(counter, steps(90_000_000, *later))
        time.sleep(0.5)
    assert energies(report).get("system.energy_j") == approx(260) or is_flagged(report)


def test_a_gap_that_could_hide_a_wrap_is_flagged(machine, start):
    counter = zone(machine, "0", "package-0", 1 + TIME * 1e6, range=100_000_000)
    listed = f"{POWERCAP}/intel-rapl:0/energy_uj"
    with measuring(start, machine.sysroot()) as report:
        await_reads(machine, listed)
        machine.file(counter, error(errno.EIO))
        time.sleep(0.11)
        machine.file(counter, 1 + TIME * 1e6)
        await_reads(machine, listed, 2)
    assert is_flagged(report)


def test_a_counter_that_is_slow_to_start_has_lost_nothing(machine, start):
    counter = zone(machine, "0", "package-0", formula(10_000))
    with measuring(start, machine.sysroot()) as report:
        await_reads(machine, f"{POWERCAP}/intel-rapl:0/energy_uj")
        machine.file(counter, 3_010_000)
    assert energies(report)["system.energy_j"] == approx(3) and not is_flagged(report)


@pytest.mark.parametrize("range", [None, 0])
def test_a_wrap_of_unknown_size_is_dropped_and_flagged(machine, start, range):
    counter = zone(machine, "0", "package-0", 4_000_000_000, range=range)
    with measuring(start, machine.sysroot()) as report:
        machine.file(counter, formula(10_000))
        await_reads(machine, f"{POWERCAP}/intel-rapl:0/energy_uj")
        machine.file(counter, formula(3_010_000))
        await_reads(machine, f"{POWERCAP}/intel-rapl:0/energy_uj", 2)
    assert energies(report)["system.energy_j"] == approx(3) and is_flagged(report)


def test_a_zone_is_never_added_to_one_that_contains_it(machine, start):
    inner = ("0:0", "core", 0.84), ("0:1", "uncore", 0.21)
    got = energies(use(start, machine, ("0", "package-0", 3.78), *inner, ("1", "psys", 9.61)))
    names = "energy_j", "core_energy_j", "gpu_energy_j", "platform_energy_j"
    assert [got[f"system.{name}"] for name in names] == approx([3.78, 0.84, 0.21, 9.61])
    assert "package1.energy_j" not in got


def test_a_package_that_two_drivers_list_counts_once(machine, start):
    report = use(start, machine, ("0", "package-0", 7), ("0", "package-0", 7, "intel-rapl-mmio"))
    assert energies(report) == {"package0.energy_j": 7, "system.energy_j": 7}


def test_the_second_driver_serves_where_it_is_alone(machine, start):
    report = use(start, machine, ("0", "package-0", 7, "intel-rapl-mmio"))
    assert energies(report)["system.energy_j"] == 7


@pytest.mark.parametrize(
    "second, joules",
    [((1000, 1068), 68), ((5000, 5030), 98), ((1000, 1030), 98)],
    ids=["mirrored", "apart", "equal only at first"],
)
def test_dies_that_mirror_one_counter_count_once(tmp_path, start, second, joules):
    machine = Machine(tmp_path / "m", amd(0x17, 1), dies=2)
    # Both change at one instant, as one counter would.
    first = zone(machine, "0", "package-0-die-0", 1000 * 10**6)
    other = zone(machine, "1", "package-0-die-1", second[0] * 10**6)
    with measuring(start, machine.sysroot()) as report:
        moment = machine.now() + 0.05
        for path, (before, after) in {first: (1000, 1068), other: second}.items():
            machine.file(path, steps(before * 10**6, (moment, after * 10**6)))
        wait_for(lambda: machine.now() > moment)
    assert energies(report)["system.energy_j"] == approx(joules)


def test_dram_is_beside_the_package_though_listed_inside_it(machine, start):
    zones = ("0", "package-0", 50), ("0:0", "core", 30), ("0:1", "dram", 10)
    got = energies(use(start, machine, *zones))
    assert (got["package0.energy_j"], got["system.energy_j"]) == (50, 60)


def test_a_model_that_no_table_knows_still_has_energy(tmp_path, start):
    for number, processor in enumerate([amd(25, 117), amd(99, 1), intel(0xFE)]):
        machine = Machine(tmp_path / str(number), processor)
        assert energies(use(start, machine, ("0", "package-0", 5)))["system.energy_j"] == 5


# The clock


def test_an_offline_cpu_costs_only_its_own_clock(machine):
    for cpu in range(4):
        machine.file(f"{CPU}/cpu{cpu}/cpufreq/scaling_cur_freq", 1000000 * (cpu + 1))
    machine.set_online(1, False)
    for name in ("cpuinfo_max_freq", "scaling_cur_freq"):
        machine.file(f"{CPU}/cpu1/cpufreq/{name}", error(errno.EBUSY))
    got = values(get(machine.sysroot(), "cpu*.clock_mhz"))
    assert got == {"cpu0.clock_mhz": 1000, "cpu2.clock_mhz": 3000, "cpu3.clock_mhz": 4000}


def test_a_cpu_that_leaves_in_mid_run_costs_only_its_own_clock(machine, start):
    pmu = aperf_pmu(machine, TIME * 2.9e9, TIME * 2.5e9)
    with measuring(start, machine.live()) as report:
        machine.set_online(1, False)
        before = len(machine.reads(pmu.log_name, 0))
        wait_for(lambda: len(machine.reads(pmu.log_name, 0)) > before)
    assert report["meters"]["system.clock_mhz"]["value"] == approx(2900, rel=1e-4)


def test_text_in_a_numeric_file_costs_only_that_value(machine):
    files = {"cpufreq/cpuinfo_cur_freq": "<unknown>", "cpufreq/scaling_cur_freq": 1200000}
    each_cpu(machine, files)
    machine.file(f"{CPU}/cpu2/cpufreq/scaling_cur_freq", "<unknown>")
    got = values(get(machine.sysroot(), "cpu*.clock_mhz"))
    assert got == {f"cpu{cpu}.clock_mhz": 1200 for cpu in (0, 1, 3)}


def test_without_cpufreq_the_clock_is_probed_or_said_to_be_missing(tmp_path):
    machine = Machine(tmp_path / "m", GUEST, cores=1)
    done = prony("get", "cpu0.clock_mhz", env=machine.sysroot(), status=1)
    assert done.stdout == "" and "this virtual machine has no" in done.stderr
    clock = prony_json("get", "cpu0.clock_mhz", env=machine.live())["cpu0.clock_mhz"]
    assert (clock["source"], clock["quality"]) == ("clock-probe", "probed")


def test_a_snapshot_of_an_idle_clock_is_not_passed_off_as_an_average(tmp_path):
    machine = Machine(tmp_path / "m", busy=0)
    each_cpu(machine, {"cpufreq/scaling_cur_freq": 3500000})
    assert "snapshot" in get(machine.sysroot(), "system.clock_mhz")["system.clock_mhz"]["note"]
    aperf_pmu(machine, TIME * 1.2e7, TIME * 2.5e7)
    clock = get(machine.live(), "system.clock_mhz")["system.clock_mhz"]
    assert clock["value"] == approx(1200, rel=1e-4) and "note" not in clock


def test_one_register_that_fails_does_not_end_the_rest(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x3E, flags="hypervisor aperfmperf"))
    machine.registers({0xE7: 1 + TIME * 2.5e9, 0xE8: 1 + TIME * 2.9e9, 0xE2: error(errno.EIO)})
    report = stat_json("sleep", "0.2", env=machine.live())
    clock = report["meters"]["system.clock_mhz"]
    assert (clock["source"], clock["value"]) == ("msr", approx(2900, rel=0.02))
    assert "no such hardware counter" in report["unavailable"]["cmd.cycles"]
    assert {"system.temp_c", "system.energy_j"} <= set(report["unavailable"])


# Temperatures


@pytest.mark.parametrize("driver, peak", [("k10temp", 45), ("amdgpu", 30)])
def test_a_sensor_that_comes_and_goes_leaves_a_gap(tmp_path, start, driver, peak):
    machine = Machine(tmp_path / "m", amd(0x19, 1), packages=2, log=True)
    chip(machine, 0, "k10temp", "0000:00:18.3", temperatures({"Tctl": 30}))
    gone = error(errno.ENODEV)
    path = chip(machine, 1, driver, "0000:00:19.3", {"temp1_input": gone}) + "/temp1_input"
    with measuring(start, machine.sysroot()) as report:
        machine.file(path, formula(45000))
        if driver == "k10temp":
            await_reads(machine, path)
        machine.file(path, gone)
    got = values(report["meters"])
    assert (got["package0.temp_c"], got["system.temp_c"]) == (30, peak)


def test_a_chip_that_is_listed_twice_gives_each_meter_once(tmp_path):
    machine = Machine(tmp_path / "m", packages=2)
    for number, package in [(5, 1), (6, 0), (7, 0)]:
        labels = {f"Package id {package}": 40 + package}
        chip(machine, number, "coretemp", f"coretemp.{package}", temperatures(labels))
    lines = prony("get", "-i", "10ms", "package*.temp_c", env=machine.sysroot()).stdout
    assert re.findall(r"(package\d).temp_c +(\d+)", lines) == [
        ("package0", "40"),
        ("package1", "41"),
    ]


# Time and counters


def test_steal_and_iowait_that_fall_make_no_spike(tmp_path, start):
    machine = Machine(tmp_path / "m", cores=1)
    machine.file("proc/stat", "cpu  0\ncpu0 100 0 50 1000 82 0 0 900000")
    with measuring(start, machine.sysroot()) as report:
        machine.file("proc/stat", "cpu  0\ncpu0 150 0 50 1051 81 0 0 5")
    got = values(report["meters"])
    assert (got["system.busy_pct"], got["system.steal_pct"]) == (50, 0)


def test_a_sleep_that_the_kernel_moves_from_iowait_to_idle_counts_once(tmp_path, start):
    machine = Machine(tmp_path / "m", cores=1)
    machine.file("proc/stat", "cpu  0\ncpu0 100 0 50 1000 482 0 0 0")
    with measuring(start, machine.sysroot()) as report:
        machine.file("proc/stat", "cpu  0\ncpu0 150 0 50 1450 82 0 0 0")
    assert values(report["meters"])["system.busy_pct"] == 50


def test_the_probe_keeps_to_a_cpuset_and_to_real_cpu_numbers(tmp_path):
    machine = Machine(tmp_path / "m", GUEST, cores=66, allowed=[64, 65])
    meters = prony_json("get", "cpu*.clock_mhz", "cpu*.online_s", env=machine.live())
    assert {name for name in meters if "clock" in name} == {"cpu64.clock_mhz", "cpu65.clock_mhz"}
    assert sum("online" in name for name in meters) == 66


def test_both_kinds_of_core_are_counted(machine):
    for name, cpus, share, rate in ("cpu_core", [0, 1], 0.25, 8e9), ("cpu_atom", [2, 3], 0.75, 4e9):
        pmu = machine.core_pmu(name, cpus=cpus, task_share=share)
        pmu.generic({"cycles": TIME * 3e9, "instructions": TIME * rate})
    got = values(stat_json("true", env=machine.live())["meters"])
    assert got["cmd.instructions"] == approx(0.25 * 8e9 + 0.75 * 4e9)
    per_cpu = values(get(machine.live(), "cpu*.instructions"))
    assert len(per_cpu) == 4 and min(per_cpu.values()) > 0


@pytest.mark.parametrize("taken", [3, 4])
def test_a_group_that_never_runs_is_split_or_not_counted(machine, taken):
    pmu = machine.core_pmu(counters=4, taken=taken)
    pmu.generic({"cycles": TIME * 3e9, "instructions": TIME * 6e9})
    report = stat_json("true", env=machine.live())
    if taken == 3:
        assert report["meters"]["cmd.instructions"]["value"] == approx(6e9)
    else:
        assert "not counted" in report["unavailable"]["cmd.instructions"]
        assert "cmd.instructions_per_cycle" not in report["meters"]


def test_the_usual_paranoid_levels_give_counts_or_advice(machine):
    machine.core_pmu().generic({"cycles": TIME * 4e9, "instructions": TIME * 8e9})
    machine.paranoid(2)
    counted = stat_json("true", env=machine.live())["meters"]["cmd.instructions"]
    assert (counted["value"], counted["note"]) == (approx(6e9), "user space only")
    machine.paranoid(4)
    reason = stat_json("true", env=machine.live())["unavailable"]["cmd.instructions"]
    assert "paranoid is 4" in reason and "sysctl kernel.perf_event_paranoid=2" in reason
