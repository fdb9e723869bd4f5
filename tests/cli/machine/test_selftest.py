"""selftest, on simulated sensors that agree or are made not to."""

import errno
import json
import re
import signal
import subprocess

import pytest
from formula import TIME
from loads import own_calibration  # noqa: F401
from simulated_sensors import aperf_pmu, chip, each_cpu, power_pmu, temperatures, zone
from simulator import Machine, intel
from support import PRONY, as_nobody, prony

BRIEF = "--duration=600ms"
MODEL = "system.wall_power_estimate_w", "energy-model"


def selftest(*argv, **options):
    report = json.loads(prony("selftest", "--json", BRIEF, *argv, **options).stdout)
    report["by_source"] = {(c["what"], c["subject"]["source"]): c for c in report["checks"]}
    report["reasons"] = {entry["what"]: entry["reason"] for entry in report["unchecked"]}
    return report


def rapl_machine(root, register_watts):
    machine = Machine(root)
    power_pmu(machine, {"pkg": TIME * 50})
    zone(machine, "0", "package-0", TIME * 50e6)
    machine.registers({0x606: 0xA0E03, 0x611: (TIME * register_watts * 2**14).floor() + 1})
    return machine


def test_three_readings_of_one_power_agree(tmp_path):
    report = selftest("power", env=rapl_machine(tmp_path / "m", 50).live())
    assert report["by_source"].pop(MODEL)["verdict"] == "agrees"
    assert list(report["by_source"]) == [
        ("package0.power_w", name) for name in ("powercap", "msr-rapl")
    ]
    for check in report["by_source"].values():
        assert check["reference"] == {"source": "perf-power", "value": pytest.approx(50, rel=0.02)}
        assert check["verdict"] == "agrees"
    assert "package*.dram_power_w" in report["reasons"]


def test_a_wrong_unit_of_energy_is_found(tmp_path):
    env = rapl_machine(tmp_path / "m", 200).live()
    check = selftest("power", env=env, status=1)["by_source"]["package0.power_w", "msr-rapl"]
    assert check["verdict"] == "differs" and check["deviation_pct"] == pytest.approx(300, abs=10)

    table = prony("selftest", "power", BRIEF, env=env, status=1).stdout
    assert re.search(
        r"package0.power_w .* W msr-rapl .* W perf-power +\+\d+.\d+% +2% +differs", table
    )
    assert "3 agreed, 1 differed" in table and max(map(len, table.splitlines())) <= 100


@pytest.mark.parametrize("dead", ["perf-power", "powercap"])
def test_a_dead_sensor_differs_and_a_missing_one_is_named(tmp_path, dead):
    machine = Machine(tmp_path / "m")
    power_pmu(machine, {"pkg": 7 if dead == "perf-power" else TIME * 50})
    zone(machine, "0", "package-0", 7 if dead == "powercap" else TIME * 50e6)
    report = selftest("power", env=machine.live(), status=1)
    check = report["by_source"]["package0.power_w", dead]
    assert (check["subject"], check["verdict"]) == ({"source": dead, "value": None}, "differs")
    assert "modprobe msr" in report["reasons"]["package*.power_w from msr-rapl"]


def test_every_clock_is_held_against_the_best(tmp_path):
    machine = Machine(tmp_path / "m", cores=1)
    aperf_pmu(machine, TIME * 0.2e9, TIME * 2.5e9)
    machine.registers({0xE7: TIME * 2.5e9 + 1, 0xE8: TIME * 0.2e9 + 1})
    each_cpu(machine, {"cpufreq/scaling_cur_freq": 215_000})
    checks = selftest("clock", env=machine.live(), status=1)["by_source"]
    results = {source: check["verdict"] for (_, source), check in checks.items()}
    assert results == {"msr": "agrees", "clock-probe": "differs", "cpufreq": "agrees"}
    assert {check["reference"]["source"] for check in checks.values()} == {"perf-aperf"}


@pytest.mark.parametrize("degrees, status", [(62, 0), (66, 1)])
def test_temperatures_differ_in_degrees(tmp_path, degrees, status):
    machine = Machine(tmp_path / "m")
    machine.registers({0x1A2: 100 << 16, 0x19C: 1 << 31 | 40 << 16, 0x1B1: 1 << 31 | 40 << 16})
    chip(machine, 0, "coretemp", "coretemp.0", temperatures({"Package id 0": degrees}))
    (check,) = selftest("heat", env=machine.live(), status=status)["checks"]
    assert (check["deviation"], check["allowed"]) == (degrees - 60, 3)


@pytest.mark.parametrize(
    "sensor, watts, status",
    [("wall", 120, 0), ("wall", 900, 1), ("wall", 20, 1), ("rapl", 20, 0), ("rapl", 900, 1)],
)
def test_the_built_in_model_is_checked_against_a_sensor(tmp_path, sensor, watts, status):
    machine = Machine(tmp_path / "m", intel(0x2D, "Intel(R) Xeon(R) CPU E5-2637 0 @ 2.50GHz"))
    if sensor == "wall":
        chip(machine, 0, "power_meter", "ACPI000D:00", {"power1_average": watts * 10**6})
    else:
        zone(machine, "0", "package-0", TIME * watts * 1e6)
    env = {**machine.live(), "PRONY_WATTS": "1000:1000"}
    report = selftest("power", env=env, status=status)
    assert [check["load"] for check in report["checks"]] == ["With every CPU busy", "While idle"]
    check = report["by_source"][MODEL]
    assert check["reference"]["value"] == pytest.approx(watts, rel=0.02)
    assert check["verdict"] == ("differs" if status else "agrees")
    assert (check["low"] <= watts <= check["high"]) == (status == 0)
    if watts == 900:
        assert (
            "prony model calibrate" in prony("selftest", "power", BRIEF, env=env, status=1).stdout
        )


def test_a_denial_is_the_reason_given(tmp_path):
    machine = Machine(tmp_path / "m")
    machine.file(zone(machine, "0", "package-0", 0), 0, open_error=errno.EACCES)
    report = selftest("power", env=machine.live())
    assert not report["checks"] and "root" in report["reasons"]["package*.power_w"]


def test_triggers_against_a_dead_counter_and_a_live_one(tmp_path):
    machine = Machine(tmp_path / "m", cores=1)
    machine.core_pmu().generic({"instructions": 0})
    checks = selftest("triggers", env=machine.live(), status=1)["by_source"]
    assert checks["instructions", "trigger"]["verdict"] == "differs"
    assert checks["instructions", "trigger"]["reference"] == {"source": "perf", "value": 0}
    assert checks["page-faults", "trigger"]["reference"]["source"] == "getrusage"


def test_a_replay_is_held_against_the_original(tmp_path):
    machine = Machine(tmp_path / "m", cores=1)
    zone(machine, "0", "package-0", TIME * 45e6)
    checks = selftest("replay", env=machine.live(), status=None)["by_source"]
    assert checks["power", "replay"]["reference"]["value"] == pytest.approx(45, rel=0.1)
    assert checks["power", "replay"]["subject"]["value"] == pytest.approx(45, rel=0.2)
    assert 0 < checks["busy CPUs", "replay"]["reference"]["value"] < 1


def test_an_ordinary_user_on_this_machine(public):
    env = {"PRONY_CALIBRATION": str(public / "calibration")}
    report = selftest(binary=public / "prony", env=env, status=None, **as_nobody())
    parts = {entry["part"] for entry in report["checks"] + report["unchecked"]}
    assert parts == set("clock power heat counts triggers replay".split())
    assert abs(report["by_source"]["page-faults", "trigger"]["deviation_pct"]) < 10


def test_ctrl_c_ends_it_with_a_report(start):
    process = start(
        PRONY, "selftest", "triggers", "--duration=1s", stdout=subprocess.PIPE, text=True
    )
    while "Each trigger" not in process.stdout.readline():
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert "stopped before the end" in process.stdout.read()
    assert process.wait() == -signal.SIGINT


def test_a_mistyped_part():
    assert "did you mean 'power'?" in prony("selftest", "powr", status=2).stderr
