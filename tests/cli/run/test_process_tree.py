"""A run is charged all of its own descendants, and nobody else's."""

import json
import os
import shutil
import signal
import struct
import subprocess
import time

import host
import pytest
from loads import own_calibration  # noqa: F401
from pytest import approx
from recordings import column, read
from support import (
    PRONY,
    SANITIZERS,
    as_nobody,
    needs_root,
    program,
    prony,
    prony_json,
    run,
    stat_json,
    values,
    wait_for,
)

CHILDREN, WORKLOAD = program("children"), program("workload")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
KINDS = "waited", "ignored", "detached"

needs_task_clock = pytest.mark.skipif(
    not host.nobody_can_count(host.TASK_CLOCK), reason="needs perf's task clock, unprivileged"
)
needs_plain_build = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer has its own costs")


def cpu_s(report):
    return report["meters"]["cmd.cpu_s"]["value"]


def run_children(server):
    print(file=server.stdin, flush=True)
    assert server.stdout.readline() == "done\n"


def wait_until_measuring(process):
    """The sampler's threads start after its first frames."""
    tasks = f"/proc/{process.pid}/task"
    wait_for(lambda: any("sampler" in open(f"{tasks}/{t}/comm").read() for t in os.listdir(tasks)))


@needs_task_clock
@needs_plain_build
@pytest.mark.parametrize("user", ["self", "nobody"])
@pytest.mark.parametrize("attached", [False, True], ids=["wrapped", "pid"])
@pytest.mark.parametrize("kind", KINDS)
def test_cpu_time_is_the_task_clock_of_all_children(public, start, kind, attached, user):
    account = as_nobody() if user == "nobody" else {}
    stat = public / "prony", "stat", "--json", "-o", public / "report"
    command = shutil.copy(CHILDREN, public), kind, 20, 0.05
    process = server = start(*(command if attached else stat + command), **PIPES, **account)
    pid = int(server.stdout.readline())
    if attached:
        process = start(*stat, "--pid", pid, **account)
        wait_until_measuring(process)
    time.sleep(0.2)  # as a server starts up

    with host.task_clock_of(pid) as clock:
        run_children(server)
        server.communicate()
        assert process.wait() == 0
        counted_s = struct.unpack("Q", clock.read(8))[0] / 1e9
    report = json.loads((public / "report").read_text())
    # The task clock also runs while a hypervisor steals the CPU, and getrusage does not.
    assert 0.98 * min(1, counted_s) <= cpu_s(report) <= 1.02 * max(1, counted_s)
    assert not any("task clock" in warning for warning in report["warnings"])


@needs_task_clock
@pytest.mark.parametrize("kind", KINDS)
def test_log_and_clone_count_all_children(tmp_path, kind):
    command = "--", CHILDREN, kind, 10, 0.05
    prony("log", "-o", tmp_path / "r.csv", "cmd.*", *command, input="\n")
    assert 0.49 < column(read(tmp_path / "r.csv"), "cmd.cpu_s")[-1] < 0.9

    prony("clone", "-o", tmp_path / "load.json", *command, input="\n")
    (level,) = json.loads((tmp_path / "load.json").read_text())["levels"]
    cycles = sum(
        step["seconds"] * (step.get("user-cycles", 0) + step.get("system-cycles", 0))
        for step in level["steps"]
    )
    assert cycles > 0.5 * 0.5e9  # the slowest clock that a test machine could have


@needs_task_clock
def test_the_split_of_unwaited_time_is_not_invented():
    options = {"input": "\n"}
    report = stat_json("-r", 1, "sh", "-c", f"sleep 0.2; exec {CHILDREN} ignored 5 0.05", **options)
    assert cpu_s(report) > 0.24 and report["meters"]["cmd.cpu_s"]["source"] == "perf"
    assert "waited for" in report["meters"]["cmd.user_s"]["note"]


@pytest.mark.parametrize("command", [["stat"], ["log", "cmd.*"], ["clone", "-o", "/dev/null"]])
def test_without_perf_lost_children_are_a_warning(command):
    argv = program("refuse_perf"), PRONY, *command, "--", CHILDREN
    assert "CPU time may be incomplete" in run(*argv, "ignored", 10, 0.05, input="\n").stderr
    assert "incomplete" not in run(*argv, "detached", 10, 0.05, input="\n").stderr


@needs_task_clock
def test_short_unwaited_children_are_counted_or_a_warning():
    report = stat_json(CHILDREN, "ignored", 20, 0.001, input="\n")
    assert cpu_s(report) > 0.02 or any("incomplete" in text for text in report["warnings"])


@needs_root
@needs_task_clock
@needs_plain_build
def test_unwaited_children_of_a_set_id_program_are_counted_or_a_warning(public):
    os.chmod(server := shutil.copy(CHILDREN, public), 0o4755)
    script = f"sleep 0.05; echo | {server} ignored 10 0.05"
    report = stat_json("sh", "-c", script, binary=public / "prony", **as_nobody())
    assert cpu_s(report) > 0.49 or any("set-ID" in text for text in report["warnings"])


def test_without_perf_an_attached_process_has_the_warning():
    argv = "stat", "--pid", os.getpid(), "--duration", "50ms"
    assert "CPU time may be incomplete" in run(program("refuse_perf"), PRONY, *argv).stderr


@needs_plain_build
def test_an_earlier_run_is_not_charged_to_a_later_one(tmp_path):
    burner = f"{WORKLOAD} spin 0.05 & exit 0"
    for arguments in [burner, "sleep 0.15"], ["--prepare", burner, "true", "sleep 0.15"]:
        report = prony_json("compare", "--by", "cpu", "-w", 0, "-r", 3, *arguments)
        assert cpu_s(report["commands"][1]) < 0.025
    script = f"if [ -e seen ]; then sleep 0.3; else touch seen; {burner}; fi"
    assert cpu_s(stat_json("-r", 2, "sh", "-c", script, cwd=tmp_path)) < 0.02


@needs_plain_build
def test_a_child_that_prony_was_started_with_is_not_charged():
    script = f"exec {PRONY} stat --json -- sh -c 'cat; sleep 0.1' < <({WORKLOAD} spin 0.3)"
    assert cpu_s(json.loads(run("bash", "-c", script).stderr)) < 0.05


def test_processes_left_running_are_a_warning():
    report = prony_json("compare", "-w", 0, "-r", 2, "sleep 0.3 & true", "sleep 0.01 | true")
    (warning,) = (text for text in report["warnings"] if "left processes running" in text)
    assert warning.startswith("#1: in 2 of 2 runs")
    for command in "stat", "profile", "throttle":
        done = prony(command, "sh", "-c", "sleep 0.3 >&- 2>&- & true")
        assert "left processes running" in " ".join(done.stderr.split()), command


@needs_plain_build
@pytest.mark.parametrize("kind, count", [("processes", 6000), ("threads", 3000)])
def test_a_large_tree_is_followed_whole(tmp_path, start, kind, count):
    server = start(CHILDREN, kind, count, **PIPES)
    if not (pid := server.stdout.readline()):
        pytest.skip(f"this machine does not allow {count} {kind}")
    # Without perf, only the walk through /proc finds them.
    stat = "stat", "--json", "-o", tmp_path / "report", "--pid", int(pid)
    process = start(program("refuse_perf"), PRONY, *stat)
    wait_until_measuring(process)
    run_children(server)
    process.terminate()
    assert process.wait() == 0
    server.communicate()
    meters = values(json.loads((tmp_path / "report").read_text())["meters"])
    assert meters["cmd.context_switches"] >= count
    assert meters["cmd.cpu_s"] >= count * 0.0002


COUNT_SIGNALS = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
if sys.argv[1:]:
    os.setpgid(0, 0)
print(flush=True)
count = bool(signal.sigtimedwait([signal.SIGTERM], 20))
while signal.sigtimedwait([signal.SIGTERM], 0.5):
    count += 1
print(int(count))
"""


@pytest.mark.parametrize(
    "command",
    [["stat"], ["log", "-o", "/dev/null"], ["clone", "-o", "/dev/null"], ["profile"], ["throttle"]],
    ids=lambda words: words[0],
)
@pytest.mark.parametrize("target", ["group", "prony", "group without the command", "name"])
def test_one_sigterm_reaches_the_command_once(tmp_path, start, command, target):
    binary = shutil.copy(PRONY, tmp_path / "prony-copy") if target == "name" else PRONY
    if target == "name":
        shutil.copy(PRONY.with_name("libprony-throttle.so"), tmp_path)
    script = "/usr/bin/python3", "-c", COUNT_SIGNALS, *["apart"] * ("without" in target)
    process = start(binary, *command, "--", *script, **PIPES, start_new_session=True)
    assert process.stdout.readline() == "\n"
    if target == "name":
        run("pkill", "--session", process.pid, "-f", "^[^ ]*prony-copy")
    elif target == "prony":
        process.terminate()
    else:
        os.killpg(process.pid, signal.SIGTERM)
    assert process.communicate()[0] == "1\n"


def test_killing_the_supervisor_kills_the_command():
    done = prony(
        "stat", "--json", "sh", "-c", "sleep 0.1; kill -9 $PPID; sleep 2; echo alive", status=137
    )
    assert json.loads(done.stderr)["exit_code"] == 137 and not done.stdout


@needs_root
def test_a_time_namespace_with_a_negative_offset(tmp_path, start):
    with open("/proc/uptime") as uptime:
        offset = -int(float(uptime.read().split()[0]) / 2)
    inside = "unshare", "--fork", "--time", "--monotonic", offset
    if run(*inside, "true", status=None).returncode:
        pytest.skip("needs time namespaces")

    if host.can_sample():
        done = run(*inside, PRONY, "profile", "--json", WORKLOAD, "spin", 0.3)
        assert json.loads(done.stderr)["samples"] == approx(300, rel=0.5)
    for writer, reader in ((), inside), (inside, ()):
        board = "--board", tmp_path / f"board{len(writer)}"
        daemon = start(*writer, PRONY, "daemon", *board, "system.busy_s", start_new_session=True)
        try:
            wait_for(lambda: list(board[1].glob("*.board")))
            time.sleep(1)  # so that a total from the daemon is not one from the logger's own start
            run(WORKLOAD, "spin", 0.2)
            path = tmp_path / f"{len(writer)}.csv"
            run(*reader, PRONY, "log", *board, "-n", 3, "-o", path, "system.busy_s", timeout=20)
        finally:
            os.killpg(daemon.pid, signal.SIGKILL)
        assert len(column(read(path), "system.busy_s")) == 3
        assert column(read(path), "time_s")[-1] < 10
