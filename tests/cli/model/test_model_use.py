"""The built-in power model and fitted ones, on simulated machines."""

import json
import re

import pytest
from formula import TIME
from loads import own_calibration, write_profile  # noqa: F401
from power_logs import GOLDEN_MODEL, PROCESSOR, State, set_busy_time, true_watts
from pytest import approx
from recordings import column, parse, powered_machine, start_daemon
from simulated_sensors import aperf_pmu, each_cpu
from simulator import Machine, amd, arm, intel
from support import program, prony, prony_json, stat_json, wait_for

POWER = "system.wall_power_estimate_w"
IDLE_PER_TDP, HALF_PER_TDP, FULL_PER_TDP = 0.656, 1.091, 1.618
BY_NAME, SIMILAR, AVERAGE = "the processor's TDP", "similar processors", "an average processor"

MODEL = json.loads(GOLDEN_MODEL.read_text())
FULL_WATTS_PER_CPU = MODEL["curves"][0]["watts"][-1] / MODEL["cpus"]


def estimate(env, *options):
    done = prony("get", "--json", *options, POWER, env=env)
    return {**json.loads(done.stdout)[POWER], "said": done.stderr}


def guest(processor):
    return {**processor, "flags": "fpu tsc msr hypervisor"}


@pytest.mark.parametrize(
    "processor, shape, tdp_w, basis",
    [
        (intel(0x3F, "Intel(R) Xeon(R) CPU E5-2667 v3 @ 3.20GHz"), {"packages": 2}, 270, BY_NAME),
        (intel(0x2A, "Intel(R) Xeon(R) CPU E31230 @ 3.20GHz"), {}, 80, BY_NAME),
        (intel(0x1A, "Intel(R) Core(TM) i7 CPU  920  @ 2.67GHz"), {}, 130, BY_NAME),
        (intel(0x8E, "Intel(R) Core(TM) i5-8250U CPU @ 1.60GHz"), {}, 15, BY_NAME),
        (guest(amd(0x19, 0x11, "AMD EPYC 9354 32-Core Processor")), {}, 280 * 2 / 64, BY_NAME),
        (guest(intel(0x55, "Intel(R) Xeon(R) Platinum 8259CL CPU")), {}, 210 * 2 / 48, BY_NAME),
        (amd(0x19, 0x01, "AMD EPYC 7763 64-Core Processor"), {}, 280 * 2 / 128, BY_NAME),
        (guest(amd(0x19, 0x01, "AMD EPYC")), {}, 2 * 2.19, SIMILAR),
        (intel(0x55, "Intel(R) Xeon(R) Platinum 8252C CPU", stepping=7), {}, 150, SIMILAR),
        (intel(0xFE, "Intel(R) Core(TM) Ultra 7 999U"), {}, 15, SIMILAR),
        (arm(0xD0C), {}, 2 * 1.43, SIMILAR),
        (arm(0xD40), {}, 2 * 1.43, AVERAGE),
        (guest(intel(0xFE, "QEMU Virtual CPU version 2.5+")), {}, 2 * 3.75, AVERAGE),
    ],
)
def test_the_built_in_model_is_scaled_by_tdp(tmp_path, processor, shape, tdp_w, basis):
    reading = estimate(Machine(tmp_path / "m", processor, **shape).sysroot())
    assert reading["value"] == approx(FULL_PER_TDP * tdp_w, rel=0.01) and basis in reading["note"]


def simulated(root, busy, processor=None, **shape):
    machine = Machine(root, processor or intel(0x55, PROCESSOR), **{"cores": 8, **shape})
    set_busy_time(machine, TIME * busy)
    return machine


@pytest.mark.parametrize("busy, per_tdp", [(0, IDLE_PER_TDP), (0.5, HALF_PER_TDP)])
def test_the_built_in_model_is_a_curve(tmp_path, busy, per_tdp):
    machine = simulated(tmp_path / "m", busy, intel(0x2D, "Intel Xeon E5-2637"))
    assert estimate(machine.sysroot())["value"] == approx(80 * per_tdp, rel=0.01)


@pytest.mark.parametrize("processor", [intel(0x2D, "Intel Xeon E5-2637"), arm(0xD0C), arm(0xD08)])
def test_watts_do_not_narrow_the_range(tmp_path, processor):
    env = Machine(tmp_path / "m", processor).sysroot()
    default, guessed = estimate(env), estimate(env, "--watts", "1:900")
    assert guessed["value"] == approx(1800, rel=0.01)
    assert guessed["low"] / guessed["value"] <= default["low"] / default["value"] + 1e-9
    assert guessed["high"] / guessed["value"] >= default["high"] / default["value"] - 1e-9


@pytest.mark.parametrize("clock", ["counters", "cpufreq"])
def test_a_fitted_model_takes_the_clock_and_counters(tmp_path, clock):
    machine, state = simulated(tmp_path / "m", 0.5), State(0.5, 1800, 8e9)
    machine.core_pmu().generic({"instructions": TIME * (state.instructions / 8)})
    if clock == "counters":
        aperf_pmu(machine, TIME * 0.9e9, TIME * 1.25e9)
        env, expected = machine.live(), true_watts(state)
    else:
        each_cpu(machine, {"cpufreq/scaling_cur_freq": 1_800_000})
        env, curve = machine.sysroot(), MODEL["curves"][1]
        factor = (state.mhz / curve["reference_mhz"]) ** curve["clock_exponent"]
        expected = curve["watts"][4] + factor * curve["clock_watts"][4]
    reading = estimate(env, "--model", GOLDEN_MODEL, "-i", "500ms")
    assert reading["value"] == approx(expected, rel=0.02) and not reading["said"]
    assert (reading["high"] < 1.05 * reading["value"]) == (clock == "counters")


def test_a_guest_gets_its_share_of_the_host(tmp_path):
    machine = simulated(tmp_path / "m", 0.5, guest(intel(0x55)), cores=2)
    reading = estimate(machine.sysroot(), "--model", GOLDEN_MODEL)
    assert reading["value"] == approx(MODEL["curves"][0]["watts"][4] * 2 / 8, rel=0.01)
    assert "fitted to packages" in reading["note"] and not reading["said"]


def test_another_processor_is_warned_of_and_widens_the_range(tmp_path):
    machine = simulated(tmp_path / "m", 0.5, amd(0x19, 1))
    reading = estimate(machine.sysroot(), "--model", GOLDEN_MODEL)
    assert "another processor" in reading["said"] and "another processor" in reading["note"]
    assert reading["high"] > 3 * reading["value"]


def test_unseen_inputs_are_warned_of(tmp_path):
    machine = simulated(tmp_path / "m", 0.5)
    each_cpu(machine, {"cpufreq/scaling_cur_freq": 5_000_000})
    flag = "system.model_extrapolated_pct"
    done = prony("get", "--json", "--model", GOLDEN_MODEL, flag, env=machine.sysroot())
    assert json.loads(done.stdout)[flag]["value"] == 100
    assert re.search(r"outside the range of clock frequency .*15\d\d to 34\d\d MHz", done.stderr)


def test_a_fitted_model_is_published_beside_a_sensor(tmp_path):
    env = powered_machine(tmp_path / "m", processor=intel(0x55, PROCESSOR)).sysroot()
    assert estimate(env, "--model", GOLDEN_MODEL)["value"] == approx(
        2 * FULL_WATTS_PER_CPU, rel=0.01
    )


def test_every_command_and_the_library_take_a_model(tmp_path, start):
    machine, option = Machine(tmp_path / "m", intel(0x55, PROCESSOR)), ("--model", GOLDEN_MODEL)
    env, spin = machine.sysroot(), (program("workload"), "spin", 0.05)
    full_load = approx(2 * FULL_WATTS_PER_CPU, rel=0.05)

    profile = json.loads(prony("profile", "--json", *option, *spin, env=env).stderr)
    for report in stat_json(*option, *spin, env=env), profile:
        joules, cpu_s = (report["meters"][f"cmd.{n}"] for n in ("wall_energy_estimate_j", "cpu_s"))
        assert joules["value"] == approx(FULL_WATTS_PER_CPU * cpu_s["value"])

    recording = parse(prony("log", *option, "-n", 4, POWER, env=env).stdout)
    assert column(recording, POWER)[0] == full_load

    load = write_profile(tmp_path / "load.json", {"seconds": 0.3, "page_faults": 100})
    (level,) = prony_json("replay", *option, load, env=machine.live())["levels"]
    assert "fitted" in level["meters"]["wall_power_estimate_w"]["note"]

    start_daemon(start, *option, env=env)
    daemons = wait_for(
        lambda: json.loads(prony("get", "--json", POWER, env=env, status=None).stdout)
    )
    assert daemons[POWER]["value"] == full_load

    script = "+work spin 300 -work json"
    (regions,) = stat_json(*option, program("regions"), *script.split(), env=env)["regions"]
    meters = regions["meters"]
    watts = meters["wall_energy_estimate_j"]["value"] / meters["cpu_s"]["value"]
    assert watts == approx(FULL_WATTS_PER_CPU, rel=0.25)
