"""GPUs in the commands' reports. sources/test_gpu.py tests the meters themselves."""

import csv
import json
import math
import re

import pytest
from fake_gpus import FakeNvml, Gpu, uuid
from pages import record, summary, ticks
from pytest import approx
from region_scripts import REGIONS
from support import PRONY, prony, prony_json, stat_json, values
from watchdog import Watchdog

TOTAL, OWN = "system.accelerator_energy_j", "cmd.accelerator_energy_j"


def test_stat_shows_each_gpu_beside_the_processors_energy(tmp_path):
    text = prony("stat", "sleep", 0.05, env=FakeNvml(tmp_path, Gpu(300), Gpu(80)).env).stderr
    assert re.search(r"\n  energy +~.*\n  GPU energy +[\d.]+ J +\d+ W; all GPUs", text)
    assert re.search(r"gpu1 +[\d.]+ J +[\d.]+ W, 87.0% busy, 1,410 MHz, 96 C peak; NVIDIA", text)
    assert "GPU" not in prony("stat", "true").stderr


@pytest.mark.parametrize(
    "variable, order, expected",
    [
        ("2,0", "PCI_BUS_ID", [0, 2]),
        (f"{uuid(1)}, {uuid(2)[:9]}", "", [1, 2]),
        ("1,-1,2", "PCI_BUS_ID", [1]),
        ("", "", []),
        ("1", "", None),  # CUDA orders unlike GPUs by speed
        ("MIG-5c89852c", "", None),
    ],
)
def test_a_commands_gpus_are_those_that_cuda_shows_it(tmp_path, variable, order, expected):
    fake = FakeNvml(tmp_path, Gpu(300), Gpu(200), Gpu(70, "T4"))
    env = {**fake.env, "CUDA_VISIBLE_DEVICES": variable, "CUDA_DEVICE_ORDER": order}
    meters = values(stat_json("sleep", 0.02, env=env)["meters"])
    assert meters[TOTAL] == approx(sum(meters[f"gpu{n}.energy_j"] for n in range(3)), rel=1e-5)
    if expected is None:
        assert OWN not in meters
    else:
        assert meters[OWN] == approx(sum(meters[f"gpu{n}.energy_j"] for n in expected), rel=1e-5)


def test_log_records_gpus(tmp_path):
    path = tmp_path / "run.csv"
    prony("log", "-o", path, "--", "sleep", 0.5, env=FakeNvml(tmp_path, Gpu(300)).env)
    rows = list(csv.DictReader(line for line in open(path) if not line.startswith("#")))
    assert {float(row["gpu0.power_w"]) for row in rows if row["gpu0.power_w"]} == {300}
    assert max(float(row[TOTAL] or 0) for row in rows) >= 300 * 0.39


@pytest.mark.parametrize("total", [{}, {TOTAL: lambda time: 380 * time}])
def test_view_keeps_the_gpus_energy_beside_the_processors(tmp_path, total):
    watts = {"system.energy_j": 50, "gpu0.energy_j": 300, "gpu1.energy_j": 80}
    meters = {name: (lambda time, w=w: w * time) for name, w in watts.items()}
    found = summary(record(tmp_path / "run.csv", {**meters, **total}, ticks(10)))["summary"]
    assert found["energy_j"]["value"] == approx(50 * 9.9)
    assert found["accelerator_energy_j"]["value"] == approx(380 * 9.9)


def test_a_job_counts_each_gpu_once(tmp_path, start):
    """Ranks 0 and 1 share a GPU. Rank 2 sees only another, under the same number."""
    env = {**FakeNvml(tmp_path, Gpu(300)).env, "OMPI_COMM_WORLD_SIZE": "3"}
    command = PRONY, "stat", "--job", tmp_path / "job", "sleep", 0.02
    ranks = [start(*command, env={**env, "OMPI_COMM_WORLD_RANK": str(n)}) for n in range(3)]
    assert [rank.wait() for rank in ranks] == [0, 0, 0]

    for number, (end_s, joules) in enumerate([(110, 3000), (115, 3000), (110, 500)]):
        path = tmp_path / f"job/rank-{number}.json"
        rank = json.loads(path.read_text())
        rank["end_s"], rank["meters"]["cmd.wall_s"]["value"] = end_s, 10
        gpu = rank["meters"]["gpu0.energy_j"]
        assert uuid(0)[:12] in gpu["note"]
        gpu.update(value=joules, note=gpu["note"].replace(uuid(0)[:12], uuid(number // 2)[:12]))
        path.write_text(json.dumps(rank))

    assert values(prony_json("job", tmp_path / "job")["meters"])[TOTAL] == approx(300 * 15 + 500)
    assert re.search(r"GPU energy +5,000 J +1.39 Wh; 333 W", prony("job", tmp_path / "job").stdout)


def test_regions_divide_gpu_energy_by_their_time(tmp_path):
    gpu = Gpu([(0, 400, 400), (1, 50, 50)], counter=False)
    script = "+train sleep 1000 -train +save sleep 500 -save".split()
    with Watchdog() as watchdog:
        report = stat_json(REGIONS, *script, env=FakeNvml(tmp_path, gpu).env)
    train, save = (values(row["meters"]) for row in report["regions"])
    allowed_j = 400 * (0.1 + 2 * watchdog.stalled_s(0, math.inf))  # a reading's time, at the step
    assert train["accelerator_energy_j"] == approx(400, abs=allowed_j)
    assert save["accelerator_energy_j"] == approx(25, abs=allowed_j)
    assert "GPU J" in prony("stat", REGIONS, "+a", "-a", env=FakeNvml(tmp_path, gpu).env).stderr


def test_processes_with_regions_claim_the_gpu_once(tmp_path):
    script = f"{REGIONS} +a sleep 300 -a & {REGIONS} +b sleep 300 -b; wait"
    report = stat_json("sh", "-c", script, env=FakeNvml(tmp_path, Gpu(300, counter=False)).env)
    claimed = sum(values(row["meters"])["accelerator_energy_j"] for row in report["regions"])
    assert 0.25 * 300 < claimed < 1.1 * values(report["meters"])[TOTAL]
