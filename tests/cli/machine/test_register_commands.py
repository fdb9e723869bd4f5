"""boost, temp, hot and msr."""

import json
import os
import re

import pytest
from formula import TIME
from simulator import Machine, amd, intel
from support import PRONY, as_nobody, prony, prony_json, put, run

# What Brendan Gregg saw on an EC2 guest ("The MSRs of EC2", 2014): the counters' rise over five
# seconds, and sixteen temperatures.
MPERF, APERF = 6428553166, 7457384521
TEMPERATURES = [70, 68, 68, 65, 63, 63, 61, 60, 68, 64, 64, 63, 62, 61, 70, 68]


@pytest.fixture(scope="module")
def xeon(tmp_path_factory):
    """Only six registers answer."""
    name = "Intel(R) Xeon(R) CPU E5-2670 v2 @ 2.50GHz"
    processor = intel(0x3E, name, mhz=2494, flags="hypervisor")
    machine = Machine(tmp_path_factory.mktemp("xeon"), processor, cores=8, threads=2, busy=0.5)
    machine.registers(
        {
            0xE7: TIME * (MPERF / 5) + 1,
            0xE8: TIME * (APERF / 5) + 1,
            0x19C: lambda cpu: 1 << 31 | 95 - TEMPERATURES[cpu.id] << 16,
            0x1A2: 95 << 16,
            0x1AD: 0x1D1D1D1D1E1F2021,
            0x1AE: 1 << 63 | 0x1D1D,
        }
    )
    return machine


def rows_of(done):
    return [line.split() for line in done.stdout.splitlines()]


def test_the_guests_base_and_turbo(xeon):
    cpu = prony_json("info", env=xeon.sysroot())["cpu"]
    assert (cpu["base_mhz"], cpu["turbo"][-1]) == (2500, {"active_cores": 10, "mhz": 2900})


@pytest.mark.parametrize("mode", ["sysroot", "live"])
def test_boost_shows_the_guests_row(xeon, mode):
    done = prony("boost", "-C", "3", "0.3", "4", env=getattr(xeon, mode)())
    assert "Base CPU MHz : 2500\nTurbo MHz(s) : 2900 (10 active), 3000 (4 active)," in done.stdout
    assert "Turbo Ratios : 116% (10 active), 120% (4 active)," in done.stdout
    assert "msr (measured)\nCPU 3 summary every 0.3 seconds" in done.stdout
    heading, *rows = rows_of(done)[-5:]
    assert heading == ["TIME", "C0_MCYC", "C0_ACYC", "UTIL", "RATIO", "MHz"]
    # A row may be a little off where we were preempted between two reads.
    assert ["51%", "116%", "2900"] in [row[3:] for row in rows]
    for clock, base_cycles, cycles, *_ in rows:
        assert re.fullmatch(r"\d\d:\d\d:\d\d", clock)
        assert int(cycles) / int(base_cycles) == pytest.approx(APERF / MPERF, rel=0.002)


def test_temp_shows_the_guests_temperatures(xeon):
    labels, *rows = rows_of(prony("temp", "0.1", "2", env=xeon.sysroot()))
    assert labels == [f"CPU{id}" for id in range(16)]
    assert rows == [list(map(str, TEMPERATURES))] * 2
    assert rows_of(prony("temp", "-a", env=xeon.sysroot())) == [["AvgTemp(C)"], ["64.9"]]

    labels, (util, average) = rows_of(prony("temp", "-au", "0.3", "1", env=xeon.sysroot()))
    assert (labels, average) == (["AvgUtil(%)", "AvgTemp(C)"], "64.9")
    assert float(util) == pytest.approx(50, abs=3)
    row = prony_json("temp", env=xeon.sysroot())
    assert [cpu["temp_c"] for cpu in row["cpus"]] == TEMPERATURES


def test_boost_probes_where_nothing_counts_and_says_so(public):
    cpu = max(os.sched_getaffinity(0))
    machine = Machine(public / "m", amd(0x19, 1, flags="hypervisor"), cores=cpu + 1)
    options = {"env": machine.live(), "binary": public / "prony", **as_nobody()}
    done = prony("boost", "-C", cpu, "0.3", "3", **options)
    assert "Clock source : clock-probe (probed by" in done.stdout
    clocks = [int(row[-1]) for row in rows_of(done)[-3:] if row[-1] != "-"]
    assert clocks and all(200 < mhz < 7000 for mhz in clocks)


def test_boost_on_this_machine():
    rows = [json.loads(line) for line in prony("boost", "--json", "0.25", "2").stdout.splitlines()]
    assert len(rows) == 2 and any(row["clock_mhz"] for row in rows)
    assert {row["quality"] for row in rows} <= {"probed", "measured"}


def test_boost_with_no_clock_says_why(tmp_path):
    done = prony("boost", env=Machine(tmp_path / "m").sysroot(), status=1)
    assert done.stdout == "" and "no clock: " in done.stderr


def test_boost_cannot_probe_outside_its_cpuset(tmp_path):
    done = prony("boost", "-C1", env=Machine(tmp_path / "m", allowed=[0]).live(), status=1)
    assert "taskset -c 1" in done.stderr


def test_hot_keeps_history_and_power_limits_out_of_its_flags(tmp_path):
    machine = Machine(tmp_path / "m", cores=12)
    flags = {1: 0x3, 2: 0x2A2, 10: 0xC00, 11: 0x14}
    status = {0x19C: lambda cpu: 1 << 31 | 40 - cpu.id << 16 | flags.get(cpu.id, 0)}
    machine.registers({0x1A2: 0x03640000, **status})
    machine.set_online(3, False)
    online = [id for id in range(12) if id != 3]

    done = prony("hot", env=machine.sysroot())
    assert rows_of(done) == [
        ["-", *(f"CPU{id}" for id in online)],
        ["PROCHOT", *["97"] * 11],
        ["Celsius", *(str(60 + id) for id in online)],
        ["Flags", "0", "1", *["0"] * 8, "14"],
    ]
    assert "heat now: CPU1 CPU11\n" in done.stderr and "not heat: CPU10\n" in done.stderr
    cpus = prony_json("hot", env=machine.sysroot())["cpus"]
    assert [cpu["cpu"] for cpu in cpus if cpu["throttling_logged"]] == [1, 2]


def test_a_core_with_no_reading_borrows_none(tmp_path):
    machine = Machine(tmp_path / "m")
    machine.registers({0x1A2: 0x640000, 0x1B1: 30 << 16})
    done = prony("temp", env=machine.sysroot())
    assert rows_of(done)[1] == ["70", "70"] and "its package's" in done.stderr
    machine.registers({0x19C: 1 << 31 | 45 << 16}, cpus=[0])
    assert rows_of(prony("temp", env=machine.sysroot()))[1] == ["55", "-"]


@pytest.mark.parametrize(
    "arguments, output",
    [
        ("0x1ae -f 15:8 -d", "29"),
        ("0x1ae", "8000000000001d1d"),
        ("-d 430", str(1 << 63 | 0x1D1D)),
        ("-x ia32_temperature_target", "5f0000"),
        ("-p 7 -d -f readout THERM_STATUS", "35"),
        ("-a -d -f 22:16 0x19c", "\n".join(str(95 - c) for c in TEMPERATURES)),
    ],
)
def test_msr_prints_the_bare_value(xeon, arguments, output):
    assert prony("msr", *arguments.split(), env=xeon.sysroot()).stdout == output + "\n"


def test_msr_decodes_a_name(xeon):
    text = prony("msr", "-p", "1", "THERM_STATUS", env=xeon.sysroot()).stdout
    assert text.startswith("CPU 1 THERM_STATUS (0x19c) = 0x801b0000\n")
    assert re.search(r"23:16 +readout +27 ", text) and re.search(r"temp_c +68 +C", text)
    assert re.search(r"0x611 +PKG_ENERGY_STATUS", prony("msr", "--list", env=xeon.sysroot()).stdout)


def test_msr_keeps_a_line_for_a_cpu_that_fails(tmp_path):
    machine = Machine(tmp_path / "m", cores=3)
    machine.registers({0x10: 255}, cpus=[0, 2])
    done = prony("msr", "-a", "0x10", env=machine.sysroot(), status=1)
    assert done.stdout == "ff\n-\nff\n" and "/dev/cpu/1/msr" in done.stderr


def test_a_capture_may_have_been_through_an_editor(tmp_path):
    machine = Machine(tmp_path / "m")
    put(
        machine.root,
        {"dev/cpu/0/msr.regs": "\ufeff0x10 0xAB\r\n\r\n# a note\r\nnonsense\r\n1b\tcd"},
    )
    for register, value in ("0x10", "ab\n"), ("0x1b", "cd\n"):
        assert prony("msr", "--sysroot", machine.root, register).stdout == value
    assert "not in the capture" in prony("msr", "--sysroot", machine.root, "1", status=1).stderr


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("msr", 2, "name a register"),
        ("msr 0x1a0 0x1", 2, "only reads"),
        ("msr 0x100000000", 2, "past the last register"),
        ("msr NO_SUCH", 2, "--list"),
        ("msr HWCR", 2, "AMD's"),
        ("msr -f 8:15 0x1ae", 2, "as in 15:8"),
        ("msr -f 64:0 0x1ae", 2, "as in 15:8"),
        ("msr -dx 0x1ae", 2, "choose one"),
        ("msr -p 16 0x1ae", 1, "no CPU 16"),
        ("msr 0x611", 1, "the hypervisor hides it"),
        ("boost -C x", 2, "not a CPU's number"),
        ("boost 0", 2, "not an interval"),
        ("boost 1 0", 2, "not a count"),
        ("temp 1 2 3", 2, "unexpected argument"),
        ("hot 1", 2, "unexpected argument"),
    ],
)
def test_bad_input(xeon, arguments, status, words):
    done = prony(*arguments.split(), env=xeon.sysroot(), status=status)
    assert done.stdout == "" and words in done.stderr


@pytest.mark.parametrize("command", ["boost 0.1", "temp 0.1", "hot", "msr 0x1ae"])
def test_a_failed_write_ends_it(xeon, command):
    done = run("sh", "-c", f'exec "$0" {command} > /dev/full', PRONY, env=xeon.sysroot(), status=1)
    assert "standard output" in done.stderr


def test_a_mistyped_register_gets_a_suggestion(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_text("vendor_id: GenuineIntel\n")
    done = prony("msr", "--sysroot", tmp_path, "therm_satus", status=2)
    assert "did you mean 'THERM_STATUS'?" in done.stderr
