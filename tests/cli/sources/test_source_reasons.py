"""What a source says when it has no value."""

import json
import os
import re
from subprocess import PIPE

import pytest
from simulator import Machine, arm, intel
from support import PRONY, prony, wait_for


@pytest.mark.parametrize(
    "processor, remedy",
    [(intel(0x55), "modprobe msr"), (arm(0xD0C), "CPPC|PMU")],
    ids=["x86", "Arm"],
)
def test_a_missing_clock_has_a_remedy_for_that_machine(tmp_path, processor, remedy):
    root = Machine(tmp_path / "m", processor).root
    said = prony("get", "--sysroot", root, "-i", "1ms", "cpu0.clock_mhz", status=1).stderr
    assert re.search(remedy, said) and "x86" not in said


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_clock_that_we_may_not_probe():
    ours, other, *_ = os.sched_getaffinity(0)
    command = "-c", ours, PRONY, "get", "-i", "1ms", f"cpu{other}.clock_mhz"
    done = prony(*command, binary="taskset", status=None)
    assert "may not run there" in done.stderr or done.stdout and "probed" not in done.stdout


def test_a_process_that_is_reaped_at_once(start):
    sleeper = start("sleep", 60)
    watcher = start(PRONY, "stat", "--json", "--pid", sleeper.pid, stderr=PIPE)
    wait_for(lambda: len(os.listdir(f"/proc/{watcher.pid}/task")) > 2)
    sleeper.kill()
    sleeper.wait()
    report = json.loads(watcher.communicate(timeout=30)[1])
    assert "cmd.cpu_s" in report["meters"] or "reaped" in report["unavailable"]["cmd.cpu_s"]
