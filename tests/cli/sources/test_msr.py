"""The clock, energy and temperature from registers, against the simulated machine's truth."""

import errno
import json
import re
import threading
import time
from subprocess import PIPE

import pytest
from formula import TIME, formula, integral
from simulator import Machine, amd, arm, intel
from support import PRONY, prony, prony_json, put, stat_json, values, wait_for

SENSED = re.compile("clock|temp|energy|power")
CLOCKS = {0xE7: TIME * 1.25e9 + 1, 0xE8: TIME * 1.5e9 + 1}


def heat(below, flags=0):
    return 1 << 31 | below << 16 | flags


def reason_of(machine, name):
    (source,) = (
        s for s in prony_json("info", env=machine.sysroot())["sources"] if s["name"] == name
    )
    assert not source["available"]
    return f"{source['reason']}; {source['remedy']}"


def write_counters(machine, counters, seconds_at_power, device):
    """Each starts just short of a wrap, under an upper half that is no part of the count."""
    for register, (watts, tick_j, owner) in counters.items():
        for cpu in machine.cpus:
            ticks = seconds_at_power * (watts / (1 + owner(cpu)) / tick_j)
            value = (ticks + (2**32 - 9 - 2 * owner(cpu))).floor() % 2**32 + (5 << 32)
            machine.registers({register: value}, cpus=[cpu.id], device=device)


@pytest.fixture
def burn(start):
    """Runs stat around a stretch at known powers, and gives each meter over the stretch's length.
    `counters` is {register: (watts, joules in a tick, owner)}, where owner N draws watts / (N+1).
    """

    def run(machine, counters, seconds, device="msr", during=lambda: None):
        write_counters(machine, counters, formula(0), device)
        command = PRONY, "stat", "--json", "sh", "-c", "echo; read line; true"
        stat = start(*command, env=machine.sysroot(), stdin=PIPE, stdout=PIPE, stderr=PIPE)
        stat.stdout.readline()
        began = machine.now()
        write_counters(machine, counters, integral(0, (began, 1), (began + seconds, 0)), device)
        during()
        time.sleep(max(0, began + seconds - machine.now()))
        meters = json.loads(stat.communicate()[1])["meters"]
        assert meters["system.energy_j"]["source"] == "msr-rapl"
        return {name: value / seconds for name, value in values(meters).items()}

    return run


def package(cpu):
    return cpu.package


def assert_watts(mean, expected):
    got = {name: mean.get(f"{name}energy_j") for name in expected}
    assert got == pytest.approx(expected, rel=1e-3)


# With these small ticks a counter holds 512 J, so that 900 W wraps it four times in the run.
SMALL_UNITS, SMALL_TICK, WRAPPING_S = 0xA1703, 2**-23, 1.8


@pytest.mark.parametrize("device", ["msr", "msr_safe"])
def test_intel_energy_across_wraps(tmp_path, burn, device):
    machine = Machine(tmp_path / "m", intel(0x3E), packages=2)
    machine.registers({0x606: SMALL_UNITS}, device=device)
    powers = {0x611: 900, 0x639: 700, 0x619: 600}
    counters = {register: (watts, SMALL_TICK, package) for register, watts in powers.items()}
    mean = burn(machine, counters, WRAPPING_S, device)
    parts = {"package0.": 900, "package1.": 450, "package0.core_": 700, "package1.dram_": 300}
    assert_watts(mean, {**parts, "system.": 1.5 * (900 + 600)})


def test_amd_energy_across_wraps_counts_each_core_once(tmp_path, burn):
    machine = Machine(tmp_path / "m", amd(0x19, 1), threads=2)
    machine.registers({0xC0010299: SMALL_UNITS})
    counters = {
        0xC001029B: (900, SMALL_TICK, package),
        0xC001029A: (500, SMALL_TICK, lambda cpu: cpu.core),
    }
    mean = burn(machine, counters, WRAPPING_S)
    assert_watts(mean, {"system.": 900, "package0.": 900, "package0.core_": 500 + 250})


@pytest.mark.parametrize(
    "model, units, ticks",
    [
        (0x55, 0xA0E03, {0x611: 2**-14, 0x619: 2**-16}),
        (0x8F, 0xA0E03, {0x611: 2**-14, 0x619: 2**-14, 0x64D: 1}),
        (0x9E, 0xA0E03, {0x611: 2**-14, 0x619: 2**-14, 0x64D: 2**-14}),
        (0x37, 0x505, {0x611: 32e-6, 0x619: 32e-6}),
    ],
    ids=["Skylake-SP", "Sapphire Rapids", "Coffee Lake", "Silvermont"],
)
def test_each_models_units(tmp_path, burn, model, units, ticks):
    machine = Machine(tmp_path / "m", intel(model), packages=2)
    machine.registers({0x606: units})
    watts = {0x611: 200, 0x619: 40, 0x64D: 20000}  # enough for 0.1% of ticks of a joule
    counters = {register: (watts[register], tick, package) for register, tick in ticks.items()}
    platform = {"system.platform_": 20000} if 0x64D in ticks else {}
    mean = burn(machine, counters, 0.125)
    assert_watts(mean, {"package0.": 200, "package0.dram_": 40, "system.": 360, **platform})


def test_dies_are_summed(tmp_path, burn):
    machine = Machine(tmp_path / "m", intel(0x55), dies=2, l3caches=2, cores=4)
    machine.registers({0x606: 0xA0E03})
    mean = burn(machine, {0x611: (100, 2**-14, lambda cpu: cpu.die)}, 0.125)
    assert_watts(mean, {"package0.": 150, "system.": 150})


def test_a_package_is_read_through_another_cpu_while_its_first_is_offline(tmp_path, burn):
    machine = Machine(tmp_path / "m", packages=2)
    machine.registers({0x606: 0xA0E03})
    counters = {0x611: (100, 2**-14, package)}
    mean = burn(machine, counters, 0.3, during=lambda: machine.set_online(2, False))
    assert_watts(mean, {"package1.": 50, "system.": 150})


@pytest.mark.parametrize("device", ["msr", "msr_safe"])
@pytest.mark.parametrize("processor", [intel(0x55), amd(0x19, 1)], ids=["Intel", "AMD"])
def test_the_clock_is_the_base_times_the_ratio(tmp_path, processor, device):
    machine = Machine(tmp_path / "m", processor)
    machine.registers({}, open_error=errno.EPERM if device == "msr_safe" else 0)
    machine.registers(
        {**CLOCKS, 0xE8: lambda cpu: TIME * (1.5e9 - cpu.id * 5e8) + 1}, device=device
    )
    meters = prony_json("get", "-i", "200ms", "*.clock_mhz", env=machine.sysroot())
    clocks = {"cpu0.clock_mhz": 3000, "cpu1.clock_mhz": 2000, "system.clock_mhz": 2500}
    assert values(meters) == pytest.approx(clocks, rel=0.01)
    assert {(m["source"], m["quality"]) for m in meters.values()} == {("msr", "measured")}


@pytest.mark.parametrize("mode", ["sysroot", "live"])
@pytest.mark.parametrize("make", [lambda **k: intel(0x55, **k), lambda **k: amd(0x19, 1, **k)])
def test_a_guest_whose_registers_read_0_measures_nothing(tmp_path, make, mode):
    machine = Machine(tmp_path / "m", make(flags="hypervisor"))
    machine.registers({}, others=0)
    env = getattr(machine, mode)()
    for meters in prony_json("get", "-i", "10ms", env=env), stat_json("true", env=env)["meters"]:
        measured = [name for name in meters if meters[name]["quality"] == "measured"]
        assert measured and not list(filter(SENSED.search, measured))
    assert prony("temp", env=env, status=1).stdout == ""
    assert "the hypervisor makes it up" in reason_of(machine, "msr-rapl")


def test_counters_that_stand_still_are_no_readings(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x55, flags="hypervisor"))
    machine.registers({0xE7: 1000, 0xE8: 1200, 0x606: 0xA0E03, 0x611: 77})
    for env in machine.sysroot(), machine.live():
        meters = prony_json("get", "-i", "20ms", env=env)
        assert not [name for name in meters if meters[name]["source"].startswith("msr")]


def test_temperatures_count_down_from_tjmax(tmp_path):
    machine = Machine(tmp_path / "m", cores=3, threads=2)
    cores = [heat(70), heat(3, flags=1), 20 << 16]  # the last is not valid
    machine.registers({0x1A2: 0x05640000, 0x19C: lambda cpu: cores[cpu.core], 0x1B1: 0x20002})
    globs = "*.temp_c", "*.temp_limit_c", "core[01].thermal_*", "package0.thermal_*"
    assert values(prony_json("get", "-i", "10ms", *globs, env=machine.sysroot())) == {
        "core0.temp_c": 30,
        "core1.temp_c": 97,
        "package0.temp_c": 98,
        "system.temp_c": 98,
        "package0.temp_limit_c": 95,
        "core0.thermal_throttle_pct": 0,
        "core1.thermal_throttle_pct": 100,
        "package0.thermal_throttle_pct": 0,
    }


def test_intels_addresses_are_not_read_on_amd(tmp_path):
    machine = Machine(tmp_path / "m", amd(0x19, 1))
    machine.registers({0x1A2: 0x640000, 0x19C: heat(40), 0x606: 0xA0E03, 0x611: TIME * 1e6 + 1})
    meters = prony_json("get", "-i", "10ms", env=machine.sysroot())
    assert not [name for name in meters if meters[name]["source"].startswith("msr")]


def test_one_cpu_that_refuses_costs_only_its_own_clock(tmp_path):
    machine = Machine(tmp_path / "m", cores=3)
    machine.registers(CLOCKS)
    machine.registers({}, cpus=[0], open_error=errno.EIO)
    meters = prony_json("get", "-i", "20ms", "cpu*.clock_mhz", env=machine.sysroot())
    assert list(meters) == ["cpu1.clock_mhz", "cpu2.clock_mhz"]


def test_a_container_with_only_its_own_cpus_devices(tmp_path):
    machine = Machine(tmp_path / "m", cores=8, allowed=[6])
    machine.registers(CLOCKS, cpus=[6])
    meters = prony_json("get", "-i", "20ms", "cpu*.clock_mhz", env=machine.sysroot())
    assert list(meters) == ["cpu6.clock_mhz"]


def test_a_cpu_goes_offline_and_comes_back(tmp_path, start):
    machine = Machine(tmp_path / "m")
    machine.registers(CLOCKS)
    boost = start(PRONY, "boost", "--json", "-C1", "50ms", env=machine.sysroot(), stdout=PIPE)

    def clock():
        return json.loads(boost.stdout.readline())["clock_mhz"]

    assert clock() == pytest.approx(3000, rel=0.02)
    machine.set_online(1, False)
    wait_for(lambda: clock() is None)
    now = machine.now()  # its counters start again from 0
    machine.registers({0xE7: (TIME - now) * 1e9, 0xE8: (TIME - now) * 0.8e9}, cpus=[1])
    machine.set_online(1, True)
    assert wait_for(clock) == pytest.approx(2000, rel=0.02)


@pytest.mark.parametrize(
    "device, open_error, words",
    [
        ("msr", errno.EPERM, "CAP_SYS_RAWIO"),
        ("msr", errno.EACCES, "run as root"),
        ("msr", 0, "no such register"),
        ("msr_safe", 0, "msr_allowlist"),
    ],
)
def test_each_refusal_has_its_own_remedy(tmp_path, device, open_error, words):
    machine = Machine(tmp_path / "m")
    machine.registers({}, device=device, open_error=open_error)
    for name in "msr", "msr-rapl", "msr-thermal":
        assert words in reason_of(machine, name)


@pytest.mark.parametrize("processor", [arm(0xD0C), {"cpu": "POWER9"}], ids=["Arm", "POWER"])
def test_other_architectures_are_not_told_to_load_a_driver(tmp_path, processor):
    assert "only x86" in reason_of(Machine(tmp_path / "m", processor), "msr")


def test_a_device_that_is_replaced_is_followed(tmp_path):
    root = Machine(tmp_path / "m").root
    device = root / "dev/cpu/0/msr"
    device.parent.mkdir(parents=True, exist_ok=True)
    for path, below in (device, 60), (tmp_path / "hotter", 20):
        path.write_bytes(
            bytes(0x19C) + heat(below).to_bytes(6, "little") + bytes([0, 0, 100, *[0] * 99])
        )
    report = stat_json("--sysroot", root, "mv", tmp_path / "hotter", device)
    assert values(report["meters"])["system.temp_c"] == 80


def test_a_capture_that_a_script_rewrites_gives_clock_and_energy(tmp_path):
    root, done = Machine(tmp_path / "m").root, threading.Event()

    def rewrite():
        ticks = int(time.monotonic() * 1e4)
        registers = {0xCE: 0x1900, 0xE7: ticks * 250_000, 0xE8: ticks * 300_000, 0x606: 0xA0E03}
        registers[0x611] = ticks * 2**14 // 100 % 2**32
        put(root, {"dev/cpu/0/msr.regs": "\n".join(f"{a:x} {v:x}" for a, v in registers.items())})

    def play():
        while not done.wait(0.005):
            rewrite()

    rewrite()
    player = threading.Thread(target=play)
    player.start()
    try:
        meters = values(prony_json("get", "--sysroot", root, "-i", "500ms"))
    finally:
        done.set()
        player.join()
    assert meters["cpu0.clock_mhz"] == pytest.approx(3000, rel=0.1)
    assert meters["package0.power_w"] == pytest.approx(100, rel=0.3)
