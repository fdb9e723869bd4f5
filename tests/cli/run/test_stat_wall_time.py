"""Where the wall time went, checked against what the measured programs saw for themselves."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import host
import pytest
from pytest import approx
from support import (
    PRONY,
    SANITIZERS,
    as_nobody,
    needs_root,
    program,
    prony,
    put,
    run,
    stat_json,
    values,
    wait_for,
)

WORKLOAD = program("workload")
CPU = str(min(os.sched_getaffinity(0)))
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
MIB = 1 << 20

# Runs its argument at a line of input, and then prints what the kernel counted for it meanwhile.
REPORTER = """
import json, os, sys, time
def totals():
    run_ns, wait_ns, _ = map(int, open("/proc/self/schedstat").read().split())
    return {"cpu": run_ns / 1e9, "queue": wait_ns / 1e9, "wall": time.monotonic()}
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def write(seconds):
    fd, end = os.open("file", os.O_CREAT | os.O_WRONLY | os.O_DSYNC), time.monotonic() + seconds
    while time.monotonic() < end: os.write(fd, bytes(4096))
print(flush=True)
sys.stdin.readline()
before = totals()
exec(sys.argv[1])
print(json.dumps({key: value - before[key] for key, value in totals().items()}), flush=True)
sys.stdin.read()
"""

needs_schedstat = pytest.mark.skipif(
    not os.path.exists("/proc/self/schedstat"), reason="needs CONFIG_SCHED_INFO"
)


@pytest.fixture
def cgroup():
    """Makes a group in each hierarchy that has the CPU's accounting or its quota."""
    root = Path("/sys/fs/cgroup")
    name = f"prony-test-{os.getpid()}"
    tops = [root] if (root / "cgroup.procs").exists() else [root / "cpu", root / "cpuacct"]
    groups = {top.resolve() / name for top in tops}
    if not all(os.access(top, os.W_OK) for top in tops):
        pytest.skip("needs to make a cgroup")
    for group in groups:
        group.mkdir()
    yield sorted(groups)
    for group in groups:
        wait_for(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        if run("stat", "-fc", "%T", name).stdout.strip() not in ("ext2/ext3", "xfs"):
            pytest.skip("needs /var/tmp on a local disk")
        os.chmod(name, 0o777)
        yield Path(name)


def join(groups):
    for group in groups:
        (group / "cgroup.procs").write_text("0")


@pytest.fixture
def measure(public, start, request):
    """Gives stat's report on some Python code, and what that code saw."""

    def run_code(mode, code, *, prefix=(), cwd=None, groups=()):
        user = as_nobody() if mode != "cgroup" and not groups else {}
        groups = request.getfixturevalue("cgroup") if mode == "cgroup" else groups
        command = [*prefix, sys.executable, "-S", "-c", REPORTER, code]
        stat = [public / "prony", "stat", "--json"]
        options = {"cwd": cwd or public, "preexec_fn": lambda: join(groups), **PIPES, **user}
        if mode == "wrapped":
            watcher = subject = start(*stat, *command, stderr=subprocess.PIPE, **options)
            subject.stdout.readline()
        else:
            subject = start(*command, **options)
            subject.stdout.readline()
            which = ["--pid", subject.pid] if mode == "pid" else ["--cgroup", groups[0].name]
            watcher = start(*stat, *which, "sh", "-c", "echo; cat", stderr=-1, **PIPES, **user)
            watcher.stdout.readline()
        print(file=subject.stdin, flush=True)
        seen = json.loads(subject.stdout.readline())
        report = json.loads(watcher.communicate()[1])
        if subject is not watcher:
            subject.communicate()
        return report, values(report["meters"]), seen

    return run_code


every_mode = pytest.mark.parametrize("mode", ["wrapped", "pid", "cgroup"])


def outside(meters, seen):
    """The time that stat measured and the code did not, and some slack."""
    return meters["cmd.wall_s"] - seen["wall"] + 0.05 + meters["system.steal_s"]


def blocked(seen):
    return seen["wall"] - seen["cpu"] - seen["queue"]


@needs_schedstat
@every_mode
def test_a_burner_on_the_same_cpu_is_a_wait_and_is_named(measure, start, public, mode):
    burner = shutil.copy(WORKLOAD, public / "a\x1b[2Jburner")
    process = start("taskset", "-c", CPU, burner, "spin", 60)
    report, meters, seen = measure(mode, "spin(0.25)", prefix=["taskset", "-c", CPU])
    process.kill()
    assert seen["queue"] > 0.03  # a cgroup of its own can outweigh a busy machine's other processes
    assert meters["cmd.run_queue_s"] == approx(seen["queue"], abs=outside(meters, seen))
    assert meters["cmd.blocked_s"] <= blocked(seen) + outside(meters, seen)
    (warning,) = [text for text in report["warnings"] if text.startswith("other processes")]
    # On a busy host, three others may have had more.
    assert f"a?[2Jburner (pid {process.pid}, " in warning or warning.count("(") == 3
    assert "\x1b" not in warning


@needs_schedstat
@every_mode
def test_synchronous_writes_are_blamed_on_io(measure, disk, mode):
    report, meters, seen = measure(mode, "write(0.7)", cwd=disk)
    assert meters["cmd.blocked_s"] == approx(blocked(seen), abs=outside(meters, seen))
    assert meters["cmd.write_bytes"] >= (disk / "file").stat().st_size > 0
    # On a busy host, the writer spends most of its time in the run queue instead.
    if blocked(seen) > 0.3:
        assert meters["cmd.io_wait_s"] + meters["cmd.sleep_s"] == approx(meters["cmd.blocked_s"])
        assert meters["cmd.io_wait_s"] >= 0.7 * blocked(seen) - outside(meters, seen)
    if blocked(seen) > 0.3 and seen["queue"] + meters["system.steal_s"] < 0.05:
        assert not re.search("hypervisor|other processes", " ".join(report["warnings"]))


@needs_schedstat
@every_mode
def test_sleep_is_not_io(measure, mode):
    _, meters, seen = measure(mode, "time.sleep(0.4)")
    assert meters["cmd.sleep_s"] == approx(0.4, abs=outside(meters, seen) + seen["queue"])
    assert meters["cmd.write_bytes"] == 0


@needs_schedstat
def test_throttled_time_is_in_the_run_queue(measure, cgroup):
    quotas = {"cpu.cfs_quota_us": "25000", "cpu.max": "25000 100000"}
    files = [group / name for group in cgroup for name in quotas if (group / name).exists()]
    if not files:
        pytest.skip("needs the CPU controller")
    files[0].write_text(quotas[files[0].name])
    report, meters, seen = measure("pid", "spin(0.2)", groups=cgroup)
    assert seen["queue"] > 0.3
    assert meters["cmd.run_queue_s"] == approx(seen["queue"], abs=outside(meters, seen))
    assert any("quota throttled" in text for text in report["warnings"])


@needs_schedstat
def test_the_waits_of_a_parallel_command_are_summed():
    """Of three burners on one CPU, two wait at any moment."""
    script = f"{WORKLOAD} spin 0.2 & " * 3 + "wait"
    done = prony("stat", "taskset", "-c", CPU, "sh", "-c", script)
    shares = dict(map(reversed, re.findall(r"(\d+)% (on a CPU|waiting for a CPU)", done.stderr)))
    assert int(shares["on a CPU"]) <= 42 and int(shares["waiting for a CPU"]) >= 45


def test_bytes_read(disk):
    run("dd", "if=/dev/zero", "of=file", "bs=1M", "count=8", "conv=fsync", cwd=disk)
    command = "dd if=file of=/dev/null bs=1M iflag=direct status=none"
    meters = values(stat_json("sh", "-c", f"{command}; {command}", cwd=disk)["meters"])
    assert 16 * MIB <= meters["cmd.read_bytes"] < 24 * MIB


def test_a_cgroups_bytes_in_version_2(tmp_path):
    line = "8:0 rbytes={0} wbytes={1} rios=1\n8:16 rbytes={0} wbytes=7 rios=1"
    group = "sys/fs/cgroup/job"
    put(tmp_path, {f"{group}/cpu.stat": "usage_usec 1", f"{group}/io.stat": line.format(10, 20)})
    put(tmp_path, {"proc/stat": "", "later": line.format(110, 70)})
    later = ["cp", "later", f"{group}/io.stat"]
    meters = values(stat_json("--sysroot", ".", "--cgroup", "job", *later, cwd=tmp_path)["meters"])
    assert (meters["cmd.read_bytes"], meters["cmd.write_bytes"]) == (200, 50)


@needs_root
def test_another_users_bytes_are_absent(public, start):
    sleeper = start("sleep", 60)
    argv = ["--pid", sleeper.pid, "--duration", "50ms"]
    report = stat_json(*argv, binary=public / "prony", **as_nobody())
    assert "other users" in report["unavailable"]["cmd.read_bytes"]


# Each child holds its memory until all of them have theirs, and for some samples more.
HOLDERS = """
import os, sys, time
inherited = b"x" * (int(sys.argv[1]) << 20)
ready, done = os.pipe(), os.pipe()
for _ in range(4):
    if os.fork() == 0:
        own = b"y" * (int(sys.argv[2]) << 20)
        os.close(done[1])
        os.write(ready[1], b"!")
        os.read(done[0], 1)
        os._exit(0)
for _ in range(4): os.read(ready[0], 1)
time.sleep(0.8 * (1 + time.process_time()))
os.close(done[1])
for _ in range(4): os.wait()
"""


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer spends the budget for samples")
@pytest.mark.parametrize("inherited, own", [(0, 40), (80, 0), (80, 20)])
def test_peak_memory_is_of_the_tree_and_counts_shared_pages_once(inherited, own):
    meters = values(stat_json(sys.executable, "-S", "-c", HOLDERS, inherited, own)["meters"])
    assert 0 <= meters["cmd.peak_memory_bytes"] / MIB - (inherited + 4 * own) < 24
    assert 0 <= meters["cmd.peak_process_rss_bytes"] / MIB - (inherited + own) < 24


@needs_root
@pytest.mark.skipif(not host.nobody_can_count(host.PAGE_FAULTS), reason="needs perf_event")
@pytest.mark.skipif(bool(SANITIZERS), reason="LeakSanitizer cannot run in a set-ID program")
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["direct", "child"])
def test_counts_that_stop_at_a_set_id_program_are_absent(public, wrapper):
    if (
        os.statvfs(public).f_flag & os.ST_NOSUID
        or "NoNewPrivs:\t1" in open("/proc/self/status").read()
    ):
        pytest.skip("set-ID programs have no effect here")
    workload = shutil.copy(WORKLOAD, public)
    argv = ["-e", "minor-faults", *wrapper, workload, "spin", 0.1]
    assert "cmd.minor_faults" in stat_json(*argv, binary=public / "prony", **as_nobody())["meters"]

    shutil.chown(workload, 1)  # an account with no privileges
    os.chmod(workload, 0o4755)
    report = stat_json(*argv, binary=public / "prony", **as_nobody())
    assert "cmd.minor_faults" not in report["meters"]
    assert "set-user-ID" in report["unavailable"]["cmd.minor_faults"]
    assert report["meters"]["cmd.cpu_s"]["value"] >= 0.1


def test_the_report_speaks_of_energy_and_of_wall_once(tmp_path):
    put(tmp_path, {"proc/cpuinfo": "vendor_id: AuthenticAMD\ncpu family: 25\nmodel: 1"})
    text = run(PRONY, "stat", "--sysroot", tmp_path, "true").stderr
    assert (text.count("energy"), text.count("wall")) == (1, 1) and "no sensor" in text
