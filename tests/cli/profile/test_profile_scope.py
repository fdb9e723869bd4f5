"""Totals, and profiles of a cgroup and of the whole machine."""

import os
import re
import shutil
from pathlib import Path

import pytest
from formula import TIME
from profiles import PHASES, about, function, needs_sampling, profile_json, read_folded, through
from pytest import approx
from simulated_sensors import zone
from simulator import Machine
from support import as_nobody, needs_root, prony, values

pytestmark = needs_sampling


def timed(script):
    """bash reports the CPU time of itself and its children in the file `times`."""
    return "bash", "-c", f"{script}; times >times"


def true_cpu_s(directory):
    return sum(map(float, re.findall(r"0m(\S+)s", (directory / "times").read_text())))


def test_short_processes_are_counted_though_not_sampled(tmp_path):
    loop = timed("for i in {1..300}; do /bin/true; done")
    report = profile_json("-F", 20, "-o", "p.folded", *loop, cwd=tmp_path, env={"LC_ALL": "C"})
    total_s = values(report["meters"])["cmd.cpu_s"]
    assert total_s == approx(true_cpu_s(tmp_path), rel=0.1, abs=0.02)
    assert report["unsampled_cpu_s"] == approx(total_s - report["samples"] / 20)
    assert report["unsampled_cpu_s"] > 0.3 * total_s
    assert sum(each["self"]["cpu_s"] for each in report["functions"]) == approx(total_s)
    assert read_folded(tmp_path / "p.folded").total() == approx(total_s, abs=1e-4)


@needs_root
@pytest.mark.parametrize("has_sensor", [False, True])
def test_time_in_the_kernel_is_counted_for_a_user_who_cannot_sample_it(public, has_sensor):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid = 2")
    machine = Machine(public / "m", busy=0)
    if has_sensor:
        zone(machine, "0", "package-0", TIME * 50e6)
    command = timed("dd if=/dev/urandom of=/dev/null bs=1M count=100 status=none")
    options = {"cwd": public, "env": {**machine.sysroot(), "LC_ALL": "C"}, **as_nobody()}
    report = profile_json("--watts", "1:4", *command, binary=public / "prony", **options)

    cpu_s = true_cpu_s(public)
    assert values(report["meters"])["cmd.cpu_s"] == approx(cpu_s, rel=0.1, abs=0.02)
    assert function(report, "[kernel, not sampled]")["self"]["cpu_s"] > 0.7 * cpu_s
    if has_sensor:
        energy = report["meters"]["cmd.energy_estimate_j"]
        assert 0.7 * energy["high"] < energy["value"] <= energy["high"] * (1 + 1e-9)
    else:
        joules = values(report["meters"])["cmd.wall_energy_estimate_j"]
        assert joules == approx(4 * cpu_s, rel=0.1, abs=0.08)


@needs_root
def test_the_whole_machine(start, tmp_path):
    """One program was running before, and one starts and ends within the profile."""
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    start(shutil.copy(PHASES, tmp_path / "earlier"), "second", 60)
    brief = shutil.copy(PHASES, tmp_path / "brief"), "first", 0.3
    report = profile_json("-a", "-F", 499, "-o", tmp_path / "p.folded", "--", *brief)
    stacks = read_folded(tmp_path / "p.folded")
    assert through(stacks, "brief", "main", "first") == about(0.3)
    assert through(stacks, "earlier", "main", "second") > 0
    meters = values(report["meters"])
    assert 0.3 < meters["cmd.cpu_s"] < 1.2 * meters["cmd.wall_s"] * os.cpu_count()
    assert report["command"] == "the whole machine"


@pytest.fixture
def cgroup():
    for mount in "/sys/fs/cgroup", "/sys/fs/cgroup/unified":
        if os.access(f"{mount}/cgroup.subtree_control", os.W_OK):
            if not Path("/sys/fs/cgroup/perf_event").exists():
                (path := Path(mount, f"prony-profile-{os.getpid()}")).mkdir()
                yield path
                return path.rmdir()
    pytest.skip("needs a cgroup v2 hierarchy that we may write to")


@needs_root
def test_a_cgroup(cgroup, tmp_path):
    script = f"{PHASES} second 0.2; sh -c 'echo $$ >{cgroup}/cgroup.procs; exec {PHASES} first 0.3'"
    report = profile_json("--cgroup", cgroup, "-o", tmp_path / "p.folded", "sh", "-c", script)
    stacks = read_folded(tmp_path / "p.folded")
    assert through(stacks, "phases", "main", "first", "churn") == about(0.3)
    assert through(stacks, "second") == 0
    assert values(report["meters"])["cmd.cpu_s"] == about(0.3)


@needs_root
def test_the_machine_is_refused_to_other_users(public):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this machine lets anyone sample it")
    words = "profile", "-a", "touch", "ran"
    done = prony(*words, binary=public / "prony", cwd=public, status=1, **as_nobody())
    assert "Remedy" in done.stderr and not (public / "ran").exists()
