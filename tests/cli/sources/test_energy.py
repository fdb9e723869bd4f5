"""Energy through perf, powercap and hwmon, against the simulated machine's truth."""

import errno
import time

import pytest
from formula import TIME, error, sequence
from pytest import approx
from simulated_sensors import chip, energies, measuring, power_pmu, zone
from simulator import Machine, amd, arm, intel
from support import PRONY, prony, prony_json, stat_json, values, wait_for
from watchdog import Watchdog, gaps_in

# Time is sped up so that each counter wraps this often; stat reads it four times a second.
WRAP_S = 0.7


def let_it_wrap(start, env):
    with Watchdog() as watchdog, measuring(start, env) as report:
        time.sleep(3.1 * WRAP_S)
    return report, watchdog


def span_of(machine, reads, report, watchdog):
    """The time from a counter's read at the first edge to that at the last."""
    if watchdog.explains(machine, gaps_in(reads, 0.95 * WRAP_S)):
        pytest.skip("this machine stalled for longer than a sped-up counter takes to wrap")
    assert reads[-1] - reads[0] >= report["meters"]["cmd.wall_s"]["value"] > 3 * WRAP_S
    return reads[-1] - reads[0]


def watts(env, *globs):
    return prony_json("get", "-i", "60ms", *(globs or ["*power_w"]), env=env)


def test_powercap_across_wraps_of_each_range(tmp_path, start):
    machine = Machine(tmp_path / "m", packages=2, log=True)
    zones = {  # with the nanojoules in a tick
        "package0.energy_j": ("0", "package-0", 61035),
        "package0.core_energy_j": ("0:0", "core", 61035),
        "package0.dram_energy_j": ("0:1", "dram", 15300),
        "system.platform_energy_j": ("1", "psys", 10**9),
        "package1.energy_j": ("2", "package-1", 15258),
        "package1.dram_energy_j": ("2:0", "dram", 15300),
    }
    ticks_per_s = 2**32 / WRAP_S
    for number, name, tick in zones.values():
        counter = (TIME * ticks_per_s + 12345).floor() % 2**32 * tick // 1000
        zone(machine, number, name, counter, range=(2**32 - 1) * tick // 1000)
    report, watchdog = let_it_wrap(start, machine.sysroot())

    truth = {}
    for meter, (number, _, tick) in zones.items():
        _, *reads = machine.reads(f"sys/class/powercap/intel-rapl:{number}/energy_uj")
        truth[meter] = span_of(machine, reads, report, watchdog) * ticks_per_s * tick / 1e9
    truth["system.dram_energy_j"] = sum(truth[f"package{n}.dram_energy_j"] for n in (0, 1))
    packages = sum(truth[f"package{n}.energy_j"] for n in (0, 1))
    truth["system.energy_j"] = packages + truth["system.dram_energy_j"]
    assert energies(report) == approx(truth, rel=1e-6)
    assert not any("followed" in warning for warning in report["warnings"])


def test_perf_across_wraps(tmp_path, start):
    machine = Machine(tmp_path / "m", packages=2, log=True)
    # The kernel's count fills its 64 bits at 2**32 J.
    rates = {"pkg": 2**32 / WRAP_S, "ram": 2**16 / WRAP_S, "cores": 7000, "psys": 9e5}
    pmu = power_pmu(machine, {domain: TIME * rate for domain, rate in rates.items()})
    report, watchdog = let_it_wrap(start, machine.live())

    def truth(cpu, domain):
        read = list(rates)[: 4 if cpu == 0 else 3]  # the platform's counter is read once
        reads = machine.reads(pmu.log_name, cpu)[read.index(domain) :: len(read)]
        return rates[domain] * span_of(machine, reads, report, watchdog)

    got = energies(report)
    assert report["meters"]["system.energy_j"]["source"] == "perf-power"
    assert got["package1.core_energy_j"] == approx(truth(2, "cores"), rel=1e-6)
    assert got["system.platform_energy_j"] == approx(truth(0, "psys"), rel=1e-6)
    total = sum(truth(cpu, domain) for cpu in (0, 2) for domain in ("pkg", "ram"))
    assert got["system.energy_j"] == approx(total, rel=1e-6)


def test_a_wrap_takes_one_more_tick(tmp_path, start):
    machine = Machine(tmp_path / "m")
    counter = zone(machine, "0", "package-0", 262143313286)
    with measuring(start, machine.sysroot()) as report:
        machine.file(counter, 15624)
    assert energies(report)["system.energy_j"] == approx(0.031249, abs=1e-7)


@pytest.mark.parametrize("processor, counted", [(intel(0x55), 2), (amd(0x17, 1), 1)])
def test_perf_adds_intels_dies_but_not_amds(tmp_path, start, processor, counted):
    machine = Machine(tmp_path / "m", processor, dies=2, cores=4, log=True)
    pmu = power_pmu(machine, {"pkg": TIME * 50}, scope="die")
    report = stat_json("true", env=machine.live())
    spans = [reads[-1] - reads[0] for cpu in (0, 2) if (reads := machine.reads(pmu.log_name, cpu))]
    assert len(spans) == counted
    assert energies(report)["system.energy_j"] == approx(50 * sum(spans), abs=1e-5)


def test_amds_cores_come_from_their_own_counters_and_never_from_the_core_zone(tmp_path):
    machine = Machine(tmp_path / "m", amd(0x19, 0x11), cores=3, threads=2)
    zone(machine, "0", "package-0", 1 + TIME * 90e6)
    zone(machine, "0:0", "core", 1 + TIME * 4e6)
    assert set(watts(machine.live())) == {"package0.power_w", "system.power_w"}

    power_pmu(machine, {"pkg": TIME * 90})
    power_pmu(machine, {"core": TIME * 4}, name="power_core", scope="core")
    joules = values(watts(machine.live(), "*.core_energy_j"))
    cores = [joules[f"core{number}.core_energy_j"] for number in range(3)]
    assert min(cores) > 0 and joules["package0.core_energy_j"] == approx(sum(cores))


def test_each_meter_takes_the_best_source_that_is_allowed(tmp_path):
    machine = Machine(tmp_path / "m")
    power_pmu(machine, {"pkg": TIME * 90})
    zone(machine, "0", "package-0", 1 + TIME * 90e6)
    zone(machine, "0:0", "dram", 1 + TIME * 9e6)
    chip(machine, 0, "power_meter", "ACPI000D:00", {"power1_average": 300_000_000})

    def sources():
        meters = watts(machine.live(), "package0.*_w", "system.platform_power_w")
        return [reading["source"] for _, reading in sorted(meters.items())]

    assert sources() == ["powercap", "perf-power", "power-meter"]
    machine.paranoid(2)
    assert sources() == ["powercap", "powercap", "power-meter"]


def test_the_commands_share_is_an_estimate(tmp_path):
    machine = Machine(tmp_path / "m", cores=8, busy=0.5)
    zone(machine, "0", "package-0", 1 + TIME * 100e6)
    command = "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; sleep 0.1"
    meters = stat_json(*command, env=machine.sysroot())["meters"]
    share, got = meters["cmd.energy_estimate_j"], values(meters)
    assert meters["system.energy_j"]["quality"] == "measured" and share["quality"] == "estimated"
    busy_s = min(got["system.busy_s"], 8 * got["cmd.wall_s"])
    assert share["value"] == approx(got["system.energy_j"] * got["cmd.cpu_s"] / busy_s, rel=1e-3)
    assert 0 < share["low"] <= share["value"] < share["high"] == got["system.energy_j"]
    assert not any("wall_energy" in name for name in meters)


def test_a_guests_counters_that_stay_at_0_are_no_readings(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x55, flags="hypervisor"))
    power_pmu(machine, {"pkg": TIME * 0})
    zone(machine, "0", "package-0", 0)
    report = stat_json("true", env=machine.live())
    assert energies(report) == {} and "did not move" in report["unavailable"]["system.energy_j"]


def test_a_servers_meter_is_added_up_over_time(tmp_path):
    machine = Machine(tmp_path / "m")
    # As older kernels have it, and twice.
    for number in (0, 1):
        files = {"name": "power_meter", "power1_average": 312_000_000}
        machine.put({f"sys/class/hwmon/hwmon{number}/device/{k}": v for k, v in files.items()})
    began = time.monotonic()
    got = values(stat_json("sleep", "0.1", env=machine.sysroot())["meters"])
    assert got["system.platform_power_w"] == approx(312, rel=1e-6)
    assert got["cmd.wall_s"] <= got["system.platform_energy_j"] / 312 <= time.monotonic() - began
    assert "system.energy_j" not in got and "cmd.energy_estimate_j" in got


def test_graces_meters_are_nested_and_not_added(tmp_path):
    machine = Machine(tmp_path / "m", arm(0xD4F), packages=2)
    parts = {"Module": 400, "Grace": 150, "CPU": 100, "SysIO": 5}
    for number, (socket, part) in enumerate((s, p) for s in (1, 0) for p in parts):
        files = {
            "power1_oem_info": f"{part} Power Socket {socket}",
            "power1_average": (parts[part] + socket) * 10**6,
            "power1_average_interval": 50,
        }
        chip(machine, number, "power_meter", f"ACPI000D:{number:02}", files)
    expected = {
        **{"package0.power_w": 150, "package1.power_w": 151, "system.power_w": 301},
        **{"package0.core_power_w": 100, "package1.core_power_w": 101, "system.core_power_w": 201},
        "system.platform_power_w": 801,
    }
    assert values(watts(machine.sysroot())) == approx(expected, rel=1e-3)


def test_a_meter_is_read_in_each_of_its_windows(tmp_path, start):
    machine = Machine(tmp_path / "m", log=True)
    files = {"power1_average": sequence(*[10**8] * 4, 3 * 10**8), "power1_average_interval": 50}
    path = chip(machine, 0, "power_meter", "ACPI000D:00", files) + "/power1_average"
    with measuring(start, machine.sysroot()) as report:
        wait_for(lambda: len(machine.reads(path)) > 6)
    power = report["meters"]["system.platform_power_w"]
    assert 100 < power["value"] < 300 and "over 50 ms" in power["note"]


def test_amperes_cores_and_io_make_the_package(tmp_path):
    machine = Machine(tmp_path / "m", arm(0xD0C))
    files = {"power1_input": 60 * 10**6, "power2_input": 25 * 10**6}
    chip(machine, 0, "apm_xgene", "APMC0D29:00", files)
    chip(machine, 1, "amdgpu", "0000:03:00.0", {"power1_average": 200 * 10**6})
    got = values(watts(machine.sysroot(), "system.*power_w"))
    expected = {"system.power_w": 85, "system.core_power_w": 60, "system.accelerator_power_w": 200}
    assert got == approx(expected, rel=1e-3)


@pytest.mark.parametrize("unknown", [4294967295000, 0, error(errno.ENODATA)])
def test_a_meter_that_does_not_know_says_so(tmp_path, unknown):
    machine = Machine(tmp_path / "m")
    chip(machine, 0, "power_meter", "ACPI000D:00", {"power1_average": unknown})
    done = prony("get", "system.platform_power_w", env=machine.sysroot(), status=1)
    assert "power1_average gives no reading" in done.stderr and "acpi_ipmi" in done.stderr


@pytest.mark.heavy
def test_perf_is_read_more_often_than_by_the_kernels_own_timer(tmp_path, start):
    """That timer is made for 200 W, and above it the kernel takes a long rise for a fall."""
    machine = Machine(tmp_path / "m", amd(0x19, 0x11), log=True)
    pmu = power_pmu(machine, {"pkg": TIME * 400})
    start(PRONY, "log", "-i", "60s", "-f", tmp_path / "log.csv", env=machine.live())
    wait_for(lambda: len(machine.reads(pmu.log_name)) > 1, timeout=20)


@pytest.mark.parametrize("has_zone, source", [(False, "power-meter"), (True, "perf-power")])
def test_a_servers_dead_psys_leaves_the_platform_to_its_meter(tmp_path, has_zone, source):
    machine = Machine(tmp_path / "m", intel(0x8F))
    power_pmu(machine, {"pkg": TIME * 90, "psys": TIME * (300 * has_zone)})
    chip(machine, 0, "power_meter", "ACPI000D:00", {"power1_average": 300_000_000})
    if has_zone:
        zone(machine, "1", "psys", 1 + TIME * 300e6)
    assert watts(machine.live())["system.platform_power_w"]["source"] == source


def test_a_sockets_rail_is_not_taken_for_the_whole_machine(tmp_path):
    machine = Machine(tmp_path / "m", arm(0xD4F))
    files = {"power1_oem_info": "SoC Rail Input Power in uW socket 0", "power1_average": 5_000_000}
    chip(machine, 0, "power_meter", "ACPI000D:00", files)
    assert prony("get", "*_power_w", env=machine.sysroot(), status=1).stdout == ""


def test_a_still_package_leaves_no_total_but_still_memory_does(tmp_path):
    machine = Machine(tmp_path / "m", packages=2)
    zone(machine, "0", "package-0", 1 + TIME * 90e6)
    zone(machine, "0:0", "dram", 77)
    second = zone(machine, "1", "package-1", 77)
    assert set(watts(machine.sysroot())) == {"package0.power_w"}
    assert set(energies(stat_json("true", env=machine.sysroot()))) == {"package0.energy_j"}
    machine.file(second, 1 + TIME * 90e6)
    assert "system.energy_j" in energies(stat_json("true", env=machine.sysroot()))
