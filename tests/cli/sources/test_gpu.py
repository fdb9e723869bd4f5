"""GPU meters, from a fake NVML and from simulated hwmon chips."""

import errno
import json
import shutil
import subprocess

import pytest
from fake_gpus import FakeNvml, Gpu, recorded_gpu
from formula import TIME, error, steps
from pytest import approx
from simulated_sensors import chip, energies, measuring, zone
from simulator import Machine
from support import PRONY, needs_shared, prony, prony_json, stat_json, values, wait_for
from watchdog import Watchdog

TOTAL = "system.accelerator_energy_j"
MODELS = "3090", "4090", "A100"


def gpu_values(env):
    return values(prony_json("get", "gpu*", "system.accelerator_*", env=env))


def play(start, fakes, seconds):
    """Measures each fake at the same time. Gives the reports, and the longest that the machine
    stalled a thread, during which no program could have read a sensor."""
    with Watchdog() as watchdog:
        command = PRONY, "stat", "--json", "sleep", seconds
        runs = [start(*command, env=fake.env, stderr=subprocess.PIPE) for fake in fakes]
        reports = [json.loads(run.communicate(timeout=60)[1]) for run in runs]
    return reports, watchdog.longest_stall_s()


@needs_shared
def test_energy_of_recorded_traces_is_within_one_percent(tmp_path, start):
    def gpus(**options):
        kinds = [(model, counter) for counter in (True, False) for model in MODELS]
        return [recorded_gpu(model, counter=counter, **options) for model, counter in kinds]

    fakes = {
        "steady": FakeNvml(tmp_path / "a", *gpus()),
        "mean power only": FakeNvml(tmp_path / "b", *gpus(instant=False)),
        "lost for a time": FakeNvml(tmp_path / "c", *gpus(lost=(3, 4)), Gpu(100)),
        "lost for good": FakeNvml(tmp_path / "d", *gpus(lost=(8.6, 99)), Gpu(100)),
        "reloaded": FakeNvml(tmp_path / "e", *gpus(), reload=(4, 4.6)),
        "counter not ready": FakeNvml(tmp_path / "f", *gpus(not_ready=(3, 6))),
    }
    reports, stall_s = play(start, fakes.values(), 9.2)
    for (case, fake), report in zip(fakes.items(), reports):
        measured = energies(report)
        errors = [measured[f"gpu{index}.energy_j"] / fake.joules(index) - 1 for index in range(6)]
        print(f"{case}: {', '.join(f'{error:+.2%}' for error in errors)}")
        assert max(map(abs, errors)) < 0.01 + stall_s / 6, case  # the load lasts 6 s
        assert measured.pop(TOTAL) == approx(sum(measured.values()), rel=1e-5), case
        is_warned = any("could not be followed" in text for text in report["warnings"])
        assert is_warned or not case.startswith(("lost", "reloaded")), case


def test_counter_faults_neither_add_nor_lose_energy(tmp_path, start):
    fakes = [
        FakeNvml(tmp_path / "a", Gpu(300), Gpu(100), reload=(0.6, 1)),
        FakeNvml(tmp_path / "b", Gpu(300, lost=(0.6, 1.2)), Gpu(100, counter=False)),
        FakeNvml(tmp_path / "c", Gpu(300, stuck=(0, 99)), Gpu(100, not_ready=(0.5, 1.5))),
    ]
    reports, stall_s = play(start, fakes, 2)
    for fake, report in zip(fakes, reports):
        for index, watts in enumerate([300, 100]):
            step_j = watts * (0.21 + 2 * stall_s)  # the counter lags up to 0.1 s, at each start
            assert energies(report)[f"gpu{index}.energy_j"] == approx(
                fake.joules(index), abs=step_j
            )
    assert len(fakes[1].times("init")) == 1, "one lost GPU must not interrupt the other"


def test_a_run_shorter_than_the_counters_step_is_measured_by_power(tmp_path):
    fake = FakeNvml(tmp_path, Gpu(300))
    with Watchdog() as watchdog:
        meters = values(stat_json("sleep", 0.03, env=fake.env)["meters"])
    allowed_j = 300 * (0.002 + 2 * watchdog.longest_stall_s())
    assert meters["gpu0.energy_j"] == approx(fake.joules(0), abs=allowed_j)


def test_meters_of_nvidia_gpus(tmp_path):
    fake = FakeNvml(tmp_path, Gpu(300), Gpu(50, refusal=4), Gpu(80, "K80", False, False))
    meters = prony_json("get", "gpu*", "system.accelerator_power_w", env=fake.env)
    assert {name: value for name, value in values(meters).items() if "energy" not in name} == {
        **{f"gpu{index}.busy_pct": 87 for index in (0, 2)},
        **{f"gpu{index}.clock_mhz": 1410 for index in (0, 2)},
        **{f"gpu{index}.temp_c": 96 for index in (0, 2)},
        "gpu0.power_w": 300,
        "gpu2.power_w": 80,
        "system.accelerator_power_w": 380,
    }
    assert meters["gpu2.energy_j"]["note"] == "NVIDIA K80 GPU-27e1c9a2; from power"
    assert "refuses" in prony("get", "gpu1.energy_j", env=fake.env, status=1).stderr


def test_gpus_are_never_part_of_the_processors_figures(tmp_path):
    machine = Machine(tmp_path / "m")
    zone(machine, "0", "package-0", TIME * 40e6 + 1)
    chip(machine, 0, "k10temp", "0000:00:18.3", {"temp1_input": 50000})
    env = {**machine.sysroot(), **FakeNvml(tmp_path, Gpu(300)).env}
    assert "gpu0.power_w" not in prony_json("get", env=env), "the sysroot is another machine"

    machine.file("dev/nvidiactl", "")
    meters = values(prony_json("get", env=env))
    assert meters["system.accelerator_power_w"] == 300
    assert meters["system.energy_j"] == meters["package0.energy_j"]
    assert meters["system.temp_c"] == 50
    assert "system.clock_mhz" not in meters


@pytest.mark.parametrize(
    "code, words",
    [(9, "not loaded"), (4, "refuses"), (18, "different versions"), (999, "error 999")],
)
def test_a_driver_that_fails_costs_only_its_meters(tmp_path, code, words):
    env = FakeNvml(tmp_path, Gpu(300), init_error=code).env
    assert words in prony("get", "gpu0.power_w", env=env, status=1).stderr
    assert "cmd.cpu_s" in stat_json("true", env=env)["meters"]


def test_nvml_is_initialised_only_when_needed_and_only_once(tmp_path):
    fake = FakeNvml(tmp_path, Gpu(300))
    prony("get", "-i", "10ms", "system.busy_s", "cpu*.busy_s", env=fake.env)
    prony("stat", "true", env={**fake.env, "PRONY_NO_GPU": "1"})
    assert fake.times("init") == []
    assert TOTAL in stat_json("-r", 3, "true", env=fake.env)["meters"]
    assert len(fake.times("init")) == 1


def amdgpu(machine, number, files, device_files=()):
    device = f"0000:0{number}:00.0"
    machine.put({f"sys/devices/platform/{device}/{name}": value for name, value in device_files})
    return chip(machine, number, "amdgpu", device, files)


def test_amd_gpus(tmp_path):
    machine = Machine(tmp_path / "m")
    card = {"power1_average": 212_000_000, "freq1_input": 2_400_000_000, "temp1_input": 61000}
    amdgpu(machine, 1, {**card, "power1_input": error(errno.EINVAL)}, [("gpu_busy_percent", 99)])
    amdgpu(machine, 2, {"power1_input": 500_000_000, "temp2_input": 70000})
    amdgpu(machine, 3, {**card, "in1_input": 900})  # an APU, whose power includes the CPU's
    meters = gpu_values(machine.sysroot())
    assert meters.pop("gpu0.energy_j") / meters.pop("gpu1.energy_j") == approx(212 / 500, rel=0.3)
    assert meters.pop(TOTAL) > 0
    assert meters == {
        **{"gpu0.power_w": 212, "gpu0.busy_pct": 99, "gpu0.clock_mhz": 2400, "gpu0.temp_c": 61},
        **{"gpu1.power_w": 500, "gpu1.temp_c": 70, "gpu2.clock_mhz": 2400, "gpu2.temp_c": 61},
        "system.accelerator_power_w": 712,
    }


def test_a_suspended_gpu_is_not_woken(tmp_path):
    machine = Machine(tmp_path / "m", log=True)
    status = "power/runtime_status"
    home = amdgpu(machine, 1, {"power1_average": steps(9e6, (0, 9e6))}, [(status, "suspended")])
    assert gpu_values(machine.sysroot())["gpu0.power_w"] == 0
    assert machine.reads(f"{home}/power1_average") == []

    machine.file(f"sys/devices/platform/0000:01:00.0/{status}", "active")
    assert gpu_values(machine.sysroot())["gpu0.power_w"] == 9
    assert machine.reads(f"{home}/power1_average") != []


def test_intel_gpus_count_each_card_once(tmp_path, start):
    machine = Machine(tmp_path / "m")
    labels = {"energy1_label": "card", "energy2_label": "pkg"}
    counters = {  # and the joules that each will count
        chip(machine, 0, "i915", "0000:03:00.0", {}) + "/energy1_input": 100,
        chip(machine, 1, "i915_gt0", "0000:03:00.0", {}) + "/energy1_input": 70,
        (card := chip(machine, 2, "xe", "0000:04:00.0", labels)) + "/energy1_input": 200,
        card + "/energy2_input": 150,
        chip(machine, 3, "xe", "0000:05:00.0", {"energy2_label": "pkg"}) + "/energy2_input": 40,
    }
    machine.put({path: 10**12 for path in counters})
    machine.file("sys/devices/platform/0000:03:00.0/drm/card1/gt_act_freq_mhz", 2050)
    machine.file("sys/devices/platform/0000:04:00.0/tile0/gt0/freq0/act_freq", 2850)
    with measuring(start, machine.sysroot()) as report:
        machine.put({path: 10**12 + joules * 10**6 for path, joules in counters.items()})
    expected = {"gpu0.energy_j": 100, "gpu1.energy_j": 200, "gpu2.energy_j": 40, TOTAL: 340}
    assert energies(report) == approx(expected)
    meters = values(report["meters"])
    assert (meters["gpu0.clock_mhz"], meters["gpu1.clock_mhz"]) == (2050, 2850)


def test_gpus_of_two_makers_are_numbered_and_summed_together(tmp_path):
    machine = Machine(tmp_path / "m")
    machine.file("dev/nvidiactl", "")
    amdgpu(machine, 1, {"power1_average": 100_000_000})
    env = {**machine.sysroot(), **FakeNvml(tmp_path, Gpu(300)).env}
    report = stat_json("sleep", 0.3, env=env)
    assert report["meters"]["gpu1.energy_j"]["source"] == "hwmon-gpu"
    measured = energies(report)
    assert measured[TOTAL] == approx(measured["gpu0.energy_j"] + measured["gpu1.energy_j"], 1e-5)


def scopes_in(section):
    """The scope of each meter, as docs/formats.md lays a section out."""
    data = section.read_bytes()
    rings, meters = (int.from_bytes(data[at:][:4], "little") for at in (80, 84))
    return {data[128 + 32 * rings + 256 * index + 202] for index in range(meters)}


def test_the_daemon_keeps_gpus_out_of_the_sections_that_release_1_0_reads(tmp_path, start):
    gpu_scope, board = 10, tmp_path / "board"
    daemon = start(PRONY, "daemon", "--public", env=FakeNvml(tmp_path, Gpu(300)).env)
    wait_for((board / "public-gpu.board").exists)
    for name in "daemon", "public":
        assert max(scopes_in(board / f"{name}.board")) < gpu_scope
        assert gpu_scope in scopes_in(board / f"{name}-gpu.board")
    wait_for(lambda: prony("get", "gpu0.power_w", status=None).returncode == 0)
    assert gpu_values({})["system.accelerator_power_w"] == 300

    daemon.kill()
    daemon.wait()
    start(PRONY, "daemon")
    wait_for(lambda: [path.name for path in board.glob("*.board")] == ["daemon.board"])


def test_a_capture_keeps_the_sensors_of_gpus(tmp_path):
    machine = Machine(tmp_path / "m")
    amdgpu(machine, 1, {"power1_average": 212_000_000, "freq1_input": 2_400_000_000})
    amdgpu(machine, 2, {"power1_average": 30_000_000, "in1_input": 900})
    prony("capture", tmp_path / "copy.tar.gz", env=machine.sysroot())
    shutil.unpack_archive(tmp_path / "copy.tar.gz", tmp_path / "copy")
    (root,) = (path.parent for path in (tmp_path / "copy").rglob("proc"))
    meters = gpu_values({"PRONY_SYSROOT": str(root)})
    assert (meters["system.accelerator_power_w"], meters["gpu0.clock_mhz"]) == (212, 2400)
