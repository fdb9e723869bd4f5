"""The base clock and the turbo table, and registers that were recorded on real machines."""

import csv
import re

import pytest
from simulator import CPU, amd, arm, intel, x86
from support import SHARED, needs_shared, prony, prony_json, put

RECORDED = SHARED / "data" / "recorded"
GUEST = "hypervisor"

TURBOSTAT_NAMES = {
    "PLATFORM_INFO": 0xCE,
    "IA32_MISC_ENABLE": 0x1A0,
    "IA32_TEMPERATURE_TARGET": 0x1A2,
    "TURBO_RATIO_LIMIT": 0x1AD,
    "IA32_PACKAGE_THERM_STATUS": 0x1B1,
    "RAPL_POWER_UNIT": 0x606,
    "PKG_POWER_LIMIT": 0x610,
    "PKG_POWER_INFO": 0x614,
    "SECONDARY_TURBO_RATIO_LIMIT": 0x650,
    "RAPL_PWR_UNIT": 0xC0010299,
}


def capture(root, processor, registers, files=None):
    """A machine of one CPU, as prony capture would save it. Gives the environment to read it."""
    lines = "".join(f"{key}\t: {value}\n" for key, value in processor.items())
    put(root, {"proc/cpuinfo": f"processor\t: 0\n{lines}", f"{CPU}/online": 0, **(files or {})})
    if registers:
        listing = "\n".join(f"{number:#x} {value:#x}" for number, value in registers.items())
        put(root, {"dev/cpu/0/msr.regs": listing})
    return {"PRONY_SYSROOT": str(root)}


def cpu_of(env):
    return prony_json("info", env=env)["cpu"]


def table_of(cpu):
    return {step["active_cores"]: round(step["mhz"]) for step in cpu["turbo"]}


def counted(*clocks):
    return dict(enumerate(clocks, 1))


LIST = {0x1AD: 0x1C1D1E1F20212223, 0x1AE: 0x9415161718191A1B, 0x1AF: 0x8000000000001213}
FALLING = list(range(3500, 1700, -100))
GROUPS = {0x1AD: 0x1E1E1F2325, 0x1AE: 0x1C1C000402}


@pytest.mark.parametrize(
    "model, registers, base, table",
    [
        (0x3C, {0xCE: 0x1900, **LIST}, 2500, counted(*FALLING[:8])),
        (0x3E, {0xCE: 0x1900, **LIST}, 2500, counted(*FALLING[:15])),
        (0x4F, {0xCE: 0x1900, **LIST}, 2500, counted(*FALLING[:16])),
        (0x3F, {0xCE: 0x1900, **LIST, 0x1AE: 0x1415161718191A1B}, 2500, counted(*FALLING)),
        (0x3E, {0xCE: 0x1900, **LIST, 0x1AE: 0x1020}, 2500, counted(*FALLING[:8])),  # it rises
        (0x55, {0xCE: 0x1500, **GROUPS}, 2100, {2: 3700, 4: 3500, 28: 3000}),
        (0x2C, {0xCE: 0x1600, 0x1AD: 0x181B}, 2933, counted(3600, 3200)),
        (0x2E, {0xCE: 0x0F00, **LIST}, 2000, {}),
        (
            0x37,
            {0xCD: 0, 0x66A: 0x180000, 0x66C: 0x1C1C5D1D},
            2000,
            counted(2417, 2417, 2333, 2333),
        ),
        (0x4C, {0xCD: 8, 0xCE: 0x1000, 0x1AD: 0x18}, 1400, counted(2100)),
        (
            0x57,
            {0xCE: 0x0E00, 0x1AD: 0x5C1E281004},
            1400,
            {2: 1600, 10: 1500, 40: 1500, 68: 1300},
        ),
        (0xF3, {0xCE: 0x1A00, **LIST}, 2600, {}),
    ],
    ids=lambda value: hex(value) if isinstance(value, int) and value < 256 else "",
)
def test_each_layout(tmp_path, model, registers, base, table):
    cpu = cpu_of(capture(tmp_path, intel(model, flags="nonstop_tsc"), registers))
    assert (round(cpu["base_mhz"]), cpu["base_source"], table_of(cpu)) == (base, "msr", table)


def test_efficient_cores_have_their_own_table(tmp_path):
    registers = {0x1AD: 0x2F, 0x650: 0x22}
    env = capture(tmp_path, intel(0x9A), registers, {"sys/devices/cpu_atom/cpus": "0-7"})
    assert table_of(cpu_of(env)) == {1: 3400}


@pytest.mark.parametrize(
    "processor, pstates, base",
    [
        (amd(0x10, 9, mhz=2200), [0x0A, 0x06, 0x46], 2200),  # a boost state comes first
        (amd(0x19, 1), [0x0862], 2450),
        (amd(0x1A, 2), [540], 2700),
        (amd(0x17, 1, mhz=2300), [0x0062], 2300),  # a divisor of 0
    ],
)
def test_amd_p_states(tmp_path, processor, pstates, base):
    registers = {0xC0010064 + i: 1 << 63 | value for i, value in enumerate(pstates)}
    cpu = cpu_of(capture(tmp_path, processor, {**registers, **LIST}))
    assert (cpu["base_mhz"], cpu["turbo"]) == (base, [])


@pytest.mark.parametrize(
    "processor, files, base, source",
    [
        (intel(0x55), {f"{CPU}/cpu0/cpufreq/base_frequency": 2100000}, 2100, "cpufreq"),
        (intel(0x55, mhz=2494), {}, 2500, "cpuinfo"),
        (intel(0x8F, "Xeon Platinum 8488C", mhz=2400, flags=GUEST), {}, 2400, "cpuinfo"),
        (arm(0xD4F), {f"{CPU}/cpu0/acpi_cppc/nominal_freq": 3100}, 3100, "cppc"),
        (arm(0xD4F), {}, None, None),
    ],
)
def test_the_base_clock_without_registers(tmp_path, processor, files, base, source):
    cpu = cpu_of(capture(tmp_path, processor, {}, files))
    assert (cpu["base_mhz"], cpu["base_source"]) == (base, source)


@pytest.mark.parametrize(
    "processor, registers, files, enabled",
    [
        (intel(0x55), {}, {"intel_pstate/no_turbo": 1}, False),
        (intel(0x55), {}, {"intel_pstate/no_turbo": 0}, True),
        (amd(0x19, 1), {}, {"cpufreq/boost": 1}, True),
        (amd(0x19, 1), {}, {"cpufreq/boost": 1, "cpu0/cpufreq/boost": 0}, False),
        (intel(0x55), {0x1A0: 1 << 38}, {"intel_pstate/no_turbo": 0}, False),
        (intel(0x55, flags="ida"), {0x1A0: 1}, {}, True),
        (intel(0x55, flags=GUEST), {0x1A0: 1, **GROUPS}, {}, None),
        (intel(0x55, flags=GUEST), {0x1A0: 1 << 38}, {}, False),
        (amd(0x19, 1, flags="cpb"), {0xC0010015: 1 << 25}, {}, False),
        (amd(0x19, 1, flags="cpb"), {0xC0010015: 0x10}, {}, True),
        (intel(0x55), {}, {}, None),
    ],
)
def test_whether_turbo_is_on(tmp_path, processor, registers, files, enabled):
    files = {f"{CPU}/{name}": value for name, value in files.items()}
    assert cpu_of(capture(tmp_path, processor, registers, files))["turbo_enabled"] is enabled


def test_the_text_has_the_table_or_why_not(tmp_path):
    env = capture(tmp_path / "a", intel(0x3C), {0x1A0: 1, 0x1AD: 0x20202123})
    assert re.search(
        r"turbo +on\n +turbo table +3,500 MHz with 1 core active\n"
        r" +3,300 MHz with up to 2 cores active\n +3,200 MHz with up to 4 cores active\n",
        prony("info", env=env).stdout,
    )
    env = capture(tmp_path / "b", intel(0x3C), {})
    assert re.search(r"turbo table +unknown: cannot open /dev/", prony("info", env=env).stdout)


def recorded_registers():
    table = RECORDED / "msr" / "intel-cpu0.tsv"
    if not table.exists():
        return [pytest.param({}, marks=needs_shared)]
    rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 42
    return [pytest.param(row, id=row["machine"]) for row in rows]


@pytest.mark.parametrize("row", recorded_registers())
def test_recorded_machine_is_sane(tmp_path, row):
    registers = {
        int(key[4:], 16): int(value, 16)
        for key, value in row.items()
        if key.startswith("msr_") and value != "-"
    }
    processor = intel(int(row["model"]), row["model_name"], mhz=0)
    cpu = cpu_of(capture(tmp_path, processor, registers))
    assert cpu["microarchitecture"]
    if not registers:
        assert (cpu["base_mhz"], cpu["turbo"]) == (None, [])
        return

    assert cpu["base_source"] == "msr" and 1000 <= cpu["base_mhz"] <= 4000
    # A laptop may be set to a power other than the one in its name.
    if rated := re.search(r"Xeon.*@ ([\d.]+)GHz", row["model_name"]):
        assert cpu["base_mhz"] == pytest.approx(float(rated[1]) * 1000)
    cores, clocks = list(table_of(cpu)), list(table_of(cpu).values())
    assert len(cores) == len(cpu["turbo"]) and bool(cores) == (0x1AD in registers)
    assert cores == sorted(cores) and all(1 <= count <= 128 for count in cores)
    assert clocks == sorted(clocks, reverse=True)
    assert all(cpu["base_mhz"] <= mhz <= 5000 for mhz in clocks)


def turbostat(root, name):
    """Gives turbostat's header, and the machine whose registers it lists."""
    header = (RECORDED / "turbostat" / f"{name}.header.txt").read_text()
    listed = re.findall(r"^cpu0: MSR_(\w+): (0x\w+)", header, re.MULTILINE)
    registers = {TURBOSTAT_NAMES[k]: int(v, 16) for k, v in listed if k in TURBOSTAT_NAMES}
    family, model = map(int, re.search(r"stepping \S+ \((\d+):(\d+):", header).groups())
    vendor = re.search(r"CPUID\(0\): (\w+)", header)[1]
    return header, capture(root, x86(vendor, family, model, name), registers)


def fields(env, register):
    return prony_json("msr", register, env=env)["cpus"][0]["fields"]


@needs_shared
@pytest.mark.parametrize("name", ["i7-1260p", "xeon-e3-1285l-v4", "epyc-9354-2s"])
def test_units_agree_with_turbostat(tmp_path, name):
    header, env = turbostat(tmp_path, name)
    ours = fields(env, "RAPL_POWER_UNIT")
    assert "({tick_w:f} Watts, {tick_j:f} Joules, {tick_s:f} sec.)".format(**ours) in header


@needs_shared
@pytest.mark.parametrize("name", ["i7-1260p", "xeon-e3-1285l-v4"])
def test_clocks_limits_and_temperatures_agree_with_turbostat(tmp_path, name):
    header, env = turbostat(tmp_path, name)
    for register, field, pattern in [
        ("PLATFORM_INFO", "base_mhz", r"([\d.]+) MHz base"),
        ("PLATFORM_INFO", "efficient_mhz", r"([\d.]+) MHz max efficiency"),
        ("PKG_POWER_INFO", "tdp_w", r"(\d+) W TDP"),
        ("PKG_POWER_LIMIT", "long_limit_w", r"Limit #1: \w+ \(([\d.]+)"),
        ("PKG_POWER_LIMIT", "short_limit_w", r"Limit #2: \w+ \(([\d.]+)"),
        ("TEMPERATURE_TARGET", "temp_limit_c", r"TARGET: \w+ \((\d+) C"),
        ("PACKAGE_THERM_STATUS", "temp_c", r"THERM_STATUS: \w+ \((\d+) C"),
    ]:
        assert fields(env, register)[field] == float(re.search(pattern, header)[1]), field

    tables = {
        register: {int(n): int(mhz) for mhz, n in re.findall(r"(\d+).0 MHz max turbo (\d+)", lines)}
        for register, lines in re.findall(r"MSR_(\w*RATIO_LIMIT): \w+\n((?:.* cores\n)+)", header)
    }
    for register, table in tables.items():
        assert fields(env, register) == {f"turbo_{n}_active_mhz": table[n] for n in table}
    cpu = cpu_of(env)
    assert (table_of(cpu), cpu["turbo_enabled"]) == (tables["TURBO_RATIO_LIMIT"], True)
    package_c = prony_json("get", "-i", "10ms", "package0.temp_c", env=env)["package0.temp_c"]
    assert f"({package_c['value']:.0f} C)" in header
