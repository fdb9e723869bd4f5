"""--carbon and --pue, and energy in watt-hours."""

import re

import pytest
from fake_gpus import FakeNvml, Gpu
from formula import TIME
from pages import record, summary
from pytest import approx
from python_package import copy_package, needs_plain_library, printed_json
from simulated_sensors import chip, zone
from simulator import Machine
from support import prony, prony_json, stat_json, values

CARBON, RECORDED_CARBON = "cmd.carbon_estimate_g", "carbon_estimate_g"
WORK = "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"


def grams(joules, intensity, pue=1):
    return approx(joules / 3.6e6 * intensity * pue, rel=1e-4)


def test_carbon_scales_the_estimate_and_its_range():
    meters = stat_json("--carbon", 380, "--pue", 1.5, "-r", 2, *WORK, env={"PRONY_CARBON": "9"})
    meters = meters["meters"]
    energy = meters.get("cmd.energy_estimate_j") or meters["cmd.wall_energy_estimate_j"]
    for key in "value", "low", "high":
        assert meters[CARBON][key] == grams(energy[key], 380, 1.5)
    assert (meters[CARBON]["unit"], meters[CARBON]["quality"]) == ("g", "estimated")


MEASURING = """
import json, prony
try:
    with prony.measure() as m:
        sum(range(2000000))
    print(json.dumps({name: [one.value, one.low, one.high] for name, one in m.meters.items()}))
except prony.Error as error:
    print(json.dumps(str(error)))
"""


@needs_plain_library
def test_the_library_takes_the_intensity_from_the_environment(tmp_path):
    env = {**copy_package(tmp_path), **Machine(tmp_path / "m").sysroot()}
    given, unset, wrong = (
        printed_json(tmp_path, MEASURING, env={**env, "PRONY_CARBON": intensity})
        for intensity in ("380", "", "France")
    )
    assert given[CARBON] == [grams(joules, 380) for joules in given["cmd.wall_energy_estimate_j"]]
    assert given[CARBON][0] > 0 and CARBON not in unset and "PRONY_CARBON: 'France'" in wrong


def test_there_is_no_carbon_figure_without_an_intensity():
    assert CARBON not in stat_json("true", env={"PRONY_CARBON": ""})["meters"]
    assert values(stat_json("--carbon", 0, *WORK)["meters"])[CARBON] == 0
    text = prony("stat", *WORK, env={"PRONY_CARBON": "56.5"}).stderr
    assert re.search(r"carbon +~[\d.]+ [mu]?g +.*g to .*g; CO2e at 56.5 g/kWh and PUE 1\n", text)


@pytest.mark.parametrize("visible, gpus", [({}, [0, 1]), ({"CUDA_VISIBLE_DEVICES": "1"}, [1])])
def test_carbon_includes_the_commands_gpus(tmp_path, visible, gpus):
    machine = Machine(tmp_path / "m")
    machine.file("dev/nvidiactl", "")
    zone(machine, "0", "package-0", TIME * 40e6 + 1)
    env = {**machine.sysroot(), **FakeNvml(tmp_path, Gpu(300), Gpu(100)).env, **visible}
    meters = stat_json("--carbon", 400, *WORK, env=env)["meters"]
    share = meters["cmd.energy_estimate_j"]
    gpu_j = sum(meters[f"gpu{n}.energy_j"]["value"] for n in gpus)
    assert meters[CARBON]["value"] == grams(share["value"] + gpu_j, 400)
    assert meters[CARBON]["low"] == grams(share["low"] + (gpu_j if visible else 0), 400)


def test_gpus_are_not_counted_again_inside_a_platform_meter(tmp_path):
    machine = Machine(tmp_path / "m")
    chip(machine, 0, "power_meter", "ACPI000D:00", {"power1_average": 500_000_000})
    chip(machine, 1, "amdgpu", "0000:03:00.0", {"power1_average": 300_000_000})
    job = tmp_path / "job"
    env = {**machine.sysroot(), "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1"}
    prony("stat", "--job", job, "sleep", 0.5, env=env)
    meters = values(prony_json("job", "--carbon", 400, "--pue", 1.2, job)["meters"])
    assert meters["system.accelerator_energy_j"] > 100
    assert meters["system.carbon_estimate_g"] == grams(meters["system.platform_energy_j"], 400, 1.2)
    assert "CO2e at 400 g/kWh" in prony("job", "--carbon", 400, job).stdout


@pytest.mark.parametrize(
    "meter, joules",
    [
        ("system.energy_j", 8000),
        ("package0.energy_j", 8000),
        ("system.platform_energy_j", 5000),
        ("system.busy_s", 3000),
    ],
)
def test_view_counts_a_recordings_gpus_once(tmp_path, meter, joules):
    meters = {meter: lambda t: 500 * t, "system.accelerator_energy_j": lambda t: 300 * t}
    path = record(tmp_path / "a.csv", meters, range(21))
    carbon = summary("--carbon", 400, "--pue", 1.2, "--to", 10, path)["summary"][RECORDED_CARBON]
    assert carbon["low"] == carbon["value"] == carbon["high"] == grams(joules, 400, 1.2)
    assert RECORDED_CARBON not in summary(path)["summary"]


def test_view_gives_the_range_of_a_modelled_recording(tmp_path):
    path = tmp_path / "a.csv"
    prony("log", "-o", path, "-i", "100ms", "-n", 5, env=Machine(tmp_path / "m").sysroot())
    report = summary(path, env={"PRONY_CARBON": "380"})
    energy = report["meters"]["system.wall_energy_estimate_j"]
    assert energy["low"] < energy["high"]
    for key in "value", "low", "high":
        assert report["summary"][RECORDED_CARBON][key] == grams(energy[key], 380)


def test_an_energy_of_a_watt_hour_or_more_is_also_shown_in_watt_hours(tmp_path):
    machine = Machine(tmp_path / "m")
    counter = machine.root / zone(machine, "0", "package-0", 1)
    text = prony("stat", "sh", "-c", f"echo 9000000001 > {counter}", env=machine.sysroot()).stderr
    assert re.search(r"system energy +9,000 J +2.50 Wh; ", text)
    assert "Wh" not in prony("stat", "true").stderr


@pytest.mark.parametrize(
    "options, variable, cause",
    [
        (["--carbon", "-5"], "", "--carbon: '-5' is not a number of grams"),
        (["--carbon", "nan"], "", "--carbon: 'nan'"),
        (["--carbon", "400000"], "", "from 0 to 5000"),
        ([], "France", "PRONY_CARBON: 'France'"),
        (["--pue", "0.5"], "400", "--pue: '0.5' is not a factor from 1"),
        (["--pue", "1.4"], "", "--pue needs --carbon"),
    ],
)
def test_bad_values_are_refused_before_the_command_runs(tmp_path, options, variable, cause):
    command = "stat", *options, "touch", tmp_path / "ran"
    assert cause in prony(*command, env={"PRONY_CARBON": variable}, status=2).stderr
    assert not (tmp_path / "ran").exists()
