import os
import re

import pytest
from simulator import Machine
from support import PRONY, SANITIZERS, preload, prony, prony_json, run, values


def test_readings_name_their_source_and_quality():
    meters = prony_json("get")
    assert meters["system.busy_pct"]["source"] == "proc-stat"
    for name, reading in meters.items():
        assert re.fullmatch(r"[a-z0-9]+\.[a-z0-9_]+", name)
        assert reading["quality"] in ("measured", "probed", "estimated") and reading["source"]
        assert not name.endswith("_pct") or 0 <= reading["value"] <= 101


def test_busy_time_follows_a_busy_cpu(start):
    cpu = max(os.sched_getaffinity(0))
    start("sh", "-c", "while :; do :; done", preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    meters = values(prony_json("get", "-i", "600ms", f"cpu{cpu}.*_pct", f"cpu{cpu}.clock_mhz"))
    assert meters[f"cpu{cpu}.busy_pct"] + meters[f"cpu{cpu}.steal_pct"] > 80
    assert 400 < meters[f"cpu{cpu}.clock_mhz"] < 7000
    assert 0 <= meters[f"cpu{cpu}.core_contention_pct"] <= 100
    assert len(meters) == 4


def test_an_estimate_is_marked_in_text(tmp_path):
    done = prony("get", "-i", "20ms", "*estimate*", env=Machine(tmp_path / "m").sysroot())
    assert done.stdout
    assert all("~" in line and " to " in line for line in done.stdout.splitlines())


def test_a_meter_that_is_missing_is_explained():
    assert "no.such: no source" in prony("get", "no.such", status=1).stderr
    assert "'*clock_mhz*'" in prony("get", "clock_mhz", status=1).stderr


def test_a_full_output_is_an_error():
    assert "standard output" in run("sh", "-c", f"{PRONY} get -i 1ms > /dev/full", status=1).stderr


@pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizer has its own malloc")
def test_a_sample_allocates_nothing():
    assert "system.busy_s" in prony_json("get", "-i", "600ms", env=preload("forbid_malloc"))
    prony("stat", "--pid", os.getpid(), "--duration", "600ms", env=preload("forbid_malloc"))


def test_a_machine_that_stands_still_has_no_estimate(recorded_machine):
    meters = prony_json("get", "-i", "150ms", "--sysroot", recorded_machine("vm-kvm"))
    assert "system.busy_s" in meters and "system.wall_power_estimate_w" not in meters
