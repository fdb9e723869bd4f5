"""Clocks, temperatures and throttling through the kernel's drivers, simulated and recorded."""

import errno
import shutil

import pytest
from formula import READS, TIME, error, text
from pytest import approx
from simulated_sensors import aperf_pmu, chip, each_cpu, energies, measuring, temperatures
from simulator import CPU, Machine, amd, arm, intel
from support import prony, prony_json, put, values, wait_for

THERMAL = "sys/class/thermal"


def get(env, *globs):
    return prony_json("get", "-i", "40ms", *globs, env=env)


def cppc(machine, counters, **levels):
    levels = {"nominal_freq": 3000, "nominal_perf": 300, "reference_perf": 100, **levels}
    files = {"feedback_ctrs": counters, **levels}
    each_cpu(machine, {f"acpi_cppc/{name}": value for name, value in files.items()})


def test_the_systems_clock_is_weighted_by_busy_time(tmp_path):
    machine = Machine(tmp_path / "m")
    busy, mhz = (0.9, 0.1), (3000, 1000)
    aperf_pmu(
        machine,
        aperf=lambda cpu: TIME * (busy[cpu.id] * mhz[cpu.id] * 1e6),
        mperf=lambda cpu: TIME * (busy[cpu.id] * 2.5e9),
    )
    meters = get(machine.live(), "*.clock_mhz")
    assert {reading["source"] for reading in meters.values()} == {"perf-aperf"}
    got = values(meters)
    assert [got["cpu0.clock_mhz"], got["cpu1.clock_mhz"]] == approx(mhz, rel=1e-4)
    assert 2000 < got["system.clock_mhz"] < 3000


def test_a_guests_still_counters_leave_the_clock_to_the_probe(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x55, flags="hypervisor aperfmperf"))
    aperf_pmu(machine, TIME * 0, TIME * 0)
    sources = {s["name"]: s for s in prony_json("info", env=machine.live())["sources"]}
    assert "stand still" in sources["perf-aperf"]["reason"] and sources["clock-probe"]["meters"]


@pytest.mark.parametrize("reference, mhz", [(100, 2700), (0, 8100)])
def test_cppc_scales_by_the_reference_level(tmp_path, reference, mhz):
    machine = Machine(tmp_path / "m", arm(0xD4F))
    cppc(machine, text("ref:", 1 + TIME * 1e9, " del:", TIME * 2.7e9), reference_perf=reference)
    each_cpu(machine, {"cpufreq/scaling_cur_freq": 1000000})
    clock = get(machine.sysroot(), "cpu1.clock_mhz")["cpu1.clock_mhz"]
    assert (clock["source"], clock["value"]) == ("cppc", approx(mhz, rel=1e-4))


def test_cppc_leaves_out_an_interval_in_which_a_counter_wraps(tmp_path, start):
    machine = Machine(tmp_path / "m", arm(0xD4F), cores=1, log=True)
    delivered = (READS * 27 * 10**7 + 2**32 - 7 * 10**8) % 2**32
    cppc(machine, text("ref:", 1 + READS * 10**8, " del:", delivered), wraparound_time=1)
    with measuring(start, machine.sysroot()) as report:
        wait_for(lambda: len(machine.reads(f"{CPU}/cpu0/acpi_cppc/feedback_ctrs")) > 4)
    assert report["meters"]["system.clock_mhz"]["value"] == approx(2700)


def test_frozen_cppc_counters_leave_the_clock_to_cpufreq(tmp_path):
    machine = Machine(tmp_path / "m", arm(0xD4F))
    cppc(machine, "ref:5 del:9")
    each_cpu(machine, {"cpufreq/scaling_cur_freq": 1000000})
    assert get(machine.sysroot(), "cpu0.clock_mhz")["cpu0.clock_mhz"]["source"] == "cpufreq"


def test_coretemp_is_mapped_by_core_id_and_not_by_number(tmp_path):
    machine = Machine(tmp_path / "m", packages=2, threads=2, core_ids=[2, 13])
    for number, package in [(7, 0), (1, 1)]:
        warmth = 10 * package
        labels = {
            f"Package id {package}": 50 + warmth,
            "Core 13": 42 + warmth,
            "Core 2": warmth - 4,
        }
        chip(machine, number, "coretemp", f"coretemp.{package}", temperatures(labels))
    chip(machine, 0, "nvme", "nvme0", temperatures({"Composite": 90}))
    assert values(get(machine.sysroot(), "*.temp_c")) == {
        **{"core0.temp_c": -4, "core1.temp_c": 42, "package0.temp_c": 50},
        **{"core2.temp_c": 6, "core3.temp_c": 52, "package1.temp_c": 60, "system.temp_c": 60},
    }


def test_coretemp_gives_the_limit_with_no_privilege(tmp_path):
    machine = Machine(tmp_path / "m")
    chip(
        machine, 0, "coretemp", "coretemp.0", {**temperatures({"Core 0": 40}), "temp1_crit": 98000}
    )
    assert values(get(machine.sysroot(), "*.temp_limit_c")) == {"package0.temp_limit_c": 98}


def test_a_forbidden_sensor_is_named(tmp_path):
    machine = Machine(tmp_path / "m")
    home = chip(machine, 0, "coretemp", "coretemp.0", temperatures({"Package id 0": 40}))
    machine.file(f"{home}/temp1_input", 40000, open_error=errno.EACCES)
    reason = prony("get", "system.temp_c", env=machine.sysroot(), status=1).stderr
    assert "temp1_input: Permission denied; run as root" in reason


def test_a_package_is_as_hot_as_its_hottest_die(tmp_path):
    machine = Machine(tmp_path / "m", packages=2, dies=2, cores=4)
    for die, degrees in enumerate([50, 55, 65, 60]):
        labels = {f"Package id {die}": degrees}
        chip(machine, die, "coretemp", f"coretemp.{die}", temperatures(labels))
    got = values(get(machine.sysroot(), "package*.temp_c", "die3.temp_c"))
    assert got == {"package0.temp_c": 55, "package1.temp_c": 65, "die3.temp_c": 60}


def test_k10temp_prefers_tdie_and_labels_tctl(tmp_path):
    machine = Machine(tmp_path / "m", amd(0x17, 1), packages=2)
    chip(machine, 1, "k10temp", "0000:00:18.3", temperatures({"Tctl": 77.125, "Tdie": 50.125}))
    chip(machine, 0, "k10temp", "0000:00:19.3", temperatures({"Tctl": 48, "Tccd1": 99}))
    meters = get(machine.sysroot(), "package*.temp_c")
    assert values(meters) == {"package0.temp_c": 50.125, "package1.temp_c": 48}
    assert "note" not in meters["package0.temp_c"] and "Tctl" in meters["package1.temp_c"]["note"]


@pytest.mark.parametrize(
    "chiplets, caches, expected",
    [
        ({"Tccd1": 61, "Tccd2": 42}, 2, [61, 42]),
        ({"Tccd1": 61, "Tccd2": 42}, 4, [61, 61, 42, 42]),
        ({"Tccd2": 42}, 1, [42]),
        ({"Tccd3": 61, "Tccd5": 42}, 2, []),
        ({f"Tccd{number}": 50 for number in range(1, 5)}, 4, []),
    ],
)
def test_chiplets_are_placed_only_where_their_order_is_plain(tmp_path, chiplets, caches, expected):
    machine = Machine(tmp_path / "m", amd(0x17, 0x71), cores=4, l3caches=caches)
    chip(machine, 0, "k10temp", "0000:00:18.3", temperatures({"Tctl": 70, **chiplets}))
    got = values(get(machine.sysroot(), "*.temp_c"))
    assert [got[name] for name in sorted(got) if name.startswith("l3cache")] == expected


def test_a_readout_has_eight_bits(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x8C), cores=1)
    machine.registers({0x1A2: 100 << 16, 0x19C: 1 << 31 | 130 << 16, 0x1B1: 129 << 16})
    got = values(get(machine.sysroot(), "core0.temp_c", "package0.temp_c"))
    assert got == {"core0.temp_c": -30, "package0.temp_c": -29}


@pytest.mark.parametrize(
    "vendor, product, is_guest",
    [
        ("Amazon EC2", "c7g.large", True),
        ("Amazon EC2", "c8g.metal-24xl", False),
        ("Microsoft Corporation", "Virtual Machine", True),
        ("Supermicro", "ARS-111GL-NHR", False),
    ],
)
def test_an_arm_guest_is_not_told_to_load_modules(tmp_path, vendor, product, is_guest):
    machine = Machine(tmp_path / "m", arm(0xD40))
    put(machine.root / "sys/class/dmi/id", {"sys_vendor": vendor, "product_name": product})
    remedies = {s["name"]: s["remedy"] for s in prony_json("info", env=machine.live())["sources"]}
    assert ("bare-metal" in remedies["uncore"]) == is_guest


@pytest.mark.parametrize(
    "zones, expected",
    [
        ([("x86_pkg_temp", 41), ("acpitz", 99), ("x86_pkg_temp", 52)], [41, 52, 52]),
        ([("Skt0 TJMax", 41), ("Skt0 TLimit", 99), ("Skt1 TJMax", 52)], [41, 52, 52]),
        ([("cpu0-thermal", 41), ("gpu-thermal", 99), ("cpu1-thermal", 52)], [52]),
    ],
)
def test_only_the_processors_thermal_zones_count(tmp_path, zones, expected):
    machine = Machine(tmp_path / "m", packages=2)
    for number, (name, degrees) in enumerate(zones):
        files = {"type": name, "temp": degrees * 1000}
        if name.startswith("Skt"):
            files.update({"type": "acpitz", "device/description": f"Thermal Zone {name}"})
        machine.put({f"{THERMAL}/thermal_zone{number}/{k}": v for k, v in files.items()})
    assert [v for _, v in sorted(values(get(machine.sysroot(), "*.temp_c")).items())] == expected


def test_no_sensor_gives_the_module_to_load(tmp_path):
    env = Machine(tmp_path / "m").sysroot()
    remedies = {s["name"]: s["remedy"] for s in prony_json("info", env=env)["sources"]}
    modules = {"powercap": "intel_rapl_msr", "perf-power": "rapl", "hwmon": "coretemp"}
    for source, module in modules.items():
        assert f"sudo modprobe {module}" in remedies[source]


def test_throttling_counts_once_for_each_core_and_package(tmp_path, start):
    machine = Machine(tmp_path / "m", threads=2)
    names = [f"thermal_throttle/{scope}_throttle_count" for scope in ("core", "package")]
    each_cpu(machine, dict.fromkeys(names, 100))
    with measuring(start, machine.sysroot()) as report:
        each_cpu(machine, dict.fromkeys(names, 103))
    got = values(report["meters"])
    assert (got["system.core_throttles"], got["system.package_throttles"]) == (6, 3)
    assert any("thermal throttling" in warning for warning in report["warnings"])


def test_a_packages_throttling_outlives_its_first_cpu(tmp_path, start):
    machine = Machine(tmp_path / "m", log=True)
    first, last = (f"{CPU}/cpu{n}/thermal_throttle/package_throttle_count" for n in (0, 1))
    machine.put({first: 5, last: 900 + READS})
    with measuring(start, machine.sysroot()) as report:
        machine.file(first, error(errno.ENODEV))
        wait_for(lambda: machine.reads(last))
    assert values(report["meters"])["system.package_throttles"] == len(machine.reads(last)) - 1


def from_zero(start, recorded_machine, tmp_path, pattern):
    """Meters count from the start, so a recorded machine's totals are made to rise from 0."""
    root = shutil.copytree(recorded_machine, tmp_path / "m", symlinks=True)
    totals = {path: path.read_bytes() for path in root.rglob(pattern)}
    for path in totals:
        path.write_text("0\n")
    with measuring(start, {"PRONY_SYSROOT": str(root)}) as report:
        for path, content in totals.items():
            path.write_bytes(content)
    return report


def test_recorded_energy(recorded_machine, tmp_path, start):
    got = energies(from_zero(start, recorded_machine("sensors-mixed"), tmp_path, "energy_uj"))
    expected = {"package0.energy_j": 240422.366267, "package0.core_energy_j": 118821.284256}
    assert got == approx(expected, abs=1e-6)


def test_recorded_laptop(recorded_machine, tmp_path, start):
    got = energies(from_zero(start, recorded_machine("laptop-rapl"), tmp_path, "energy_uj"))
    parts = {"core_energy_j": 12628.860370, "gpu_energy_j": 2711.815506}
    parts["dram_energy_j"] = 7743.988048
    expected = {
        **{f"{scope}.{name}": j for name, j in parts.items() for scope in ("package0", "system")},
        "package0.energy_j": 26716.954797,
        "system.energy_j": 26716.954797 + 7743.988048,
        "system.platform_energy_j": 850.171102,
    }
    assert got == approx(expected, abs=1e-6)


def test_recorded_throttling(recorded_machine, tmp_path, start):
    got = values(
        from_zero(start, recorded_machine("sensors-mixed"), tmp_path, "*_throttle_count")["meters"]
    )
    assert (got["system.core_throttles"], got["system.package_throttles"]) == (5 + 9, 30 + 6)


def test_recorded_temperatures(recorded_machine, tmp_path):
    root = shutil.copytree(recorded_machine("sensors-mixed"), tmp_path / "m", symlinks=True)
    env = {"PRONY_SYSROOT": str(root)}
    got = values(get(env, "*.temp_c"))
    assert [got[f"{name}.temp_c"] for name in ("package0", "package1", "system")] == [55] * 3
    assert [got[f"core{number}.temp_c"] for number in range(4)] == [54, 52, 54, 52]

    # Its chips have four cores each, and its topology only two.
    for cpu in range(4):
        put(root / CPU / f"cpu{cpu}/topology", {"physical_package_id": 0, "core_id": cpu})
    assert list(values(get(env, "core*.temp_c")).values()) == [54, 52, 53, 50]

    shutil.rmtree(root / "sys/class/hwmon")
    assert values(get(env, "system.temp_c")) == {"system.temp_c": 12.376}


@pytest.mark.parametrize(
    "name, mhz",
    [
        ("sensors-mixed", [1699.981, 1699.981, 8, 8]),
        ("amd-epyc-7451", [2893.313]),
        ("intel-hybrid", [1170.889]),
    ],
)
def test_recorded_clocks(recorded_machine, name, mhz):
    env = {"PRONY_SYSROOT": str(recorded_machine(name))}
    assert list(values(get(env, f"cpu[0-{len(mhz) - 1}].clock_mhz")).values()) == approx(mhz)


def test_a_recorded_machine_without_sensors_has_no_readings(recorded_machine):
    globs = "*.temp_c", "*.energy_j", "*.power_w"
    assert (
        prony("get", "--sysroot", recorded_machine("intel-2s-smt"), *globs, status=1).stdout == ""
    )


def test_a_quota_that_changes_is_followed(tmp_path, start):
    machine = Machine(tmp_path / "m")
    machine.put({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.stat": "nr_periods 1"})
    machine.file("sys/fs/cgroup/cpu.max", "100000 100000")
    with measuring(start, machine.sysroot()) as report:
        machine.file("sys/fs/cgroup/cpu.max", "300000 100000")
    assert values(report["meters"])["cgroup.quota_cpus"] > 1
