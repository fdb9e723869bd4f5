"""stat, log and clone on cgroups and processes that are already running."""

import json
import os
import signal
import subprocess

import pytest
from formula import TIME, text
from recordings import WATTS, column, parse, powered_machine, start_daemon
from support import PRONY, program, prony, stat_json, values, wait_for

CPUS = {"web": 0.5, "db": 1.25}


@pytest.fixture
def machine(tmp_path):
    machine = powered_machine(tmp_path / "m")
    machine.file("sys/fs/cgroup/cgroup.controllers", "cpu")
    for name, cpus in CPUS.items():
        used = TIME * (cpus * 1e6)
        lines = text("usage_usec ", used, "\nuser_usec ", used, "\nsystem_usec 0")
        machine.file(f"sys/fs/cgroup/{name}/cpu.stat", lines)
    return machine.sysroot()


@pytest.mark.parametrize("until", [["--duration", "1s"], ["-r", 2, "--", "sleep", 0.5]])
def test_stat_reports_on_each_cgroup(machine, until):
    reports = stat_json("--cgroup", "web", "--cgroup", "db", *until, env=machine)["cgroups"]
    assert [report["path"] for report in reports] == list(CPUS)
    web, db = (values(report["meters"]) for report in reports)
    assert web["cmd.wall_s"] == db["cmd.wall_s"] and web["system.power_w"] == db["system.power_w"]
    assert db["system.power_w"] == pytest.approx(WATTS, rel=0.2)
    for meters, cpus in zip((web, db), CPUS.values()):
        assert meters["cmd.cpu_s"] == pytest.approx(cpus * meters["cmd.wall_s"], rel=0.3)
    assert db["cmd.energy_estimate_j"] > 1.5 * web["cmd.energy_estimate_j"]
    assert reports[0]["unavailable"].keys() == reports[1]["unavailable"].keys()


def test_stat_prints_each_and_names_the_one_that_is_missing(machine):
    said = prony("stat", "--cgroup", "web", "--cgroup", "db", "false", env=machine, status=1).stderr
    assert said.index("cgroup web") < said.index("cgroup db") and said.count("CPU time") >= 2
    done = prony("stat", "--cgroup", "web", "--cgroup", "no", "echo", "ran", env=machine, status=1)
    assert "no cgroup no " in done.stderr and not done.stdout


def test_an_interrupt_ends_the_measurement_of_several(machine, start):
    argv = "stat", "--json", "--cgroup", "web", "--cgroup", "db"
    stat = start(PRONY, *argv, env=machine, stderr=subprocess.PIPE)
    wait_for(lambda: len(os.listdir(f"/proc/{stat.pid}/task")) > 2)
    stat.send_signal(signal.SIGINT)
    assert len(json.loads(stat.communicate(timeout=30)[1])["cgroups"]) == 2


def test_log_records_a_cgroup_even_beside_a_daemon(machine, start):
    start_daemon(start, env=machine)
    recording = parse(prony("log", "--cgroup", "db", "--duration", "0.6s", env=machine).stdout)
    assert ["# command", "cgroup db"] in recording.comments
    last = [row for row in recording.rows if row["cmd.cpu_s"]][-1]
    assert float(last["cmd.cpu_s"]) == pytest.approx(1.25 * float(last["time_s"]), rel=0.3)


def test_log_follows_a_process_to_its_end(start):
    script = f"read go; {program('workload')} spin 0.3; sleep 0.5"
    subject = start("sh", "-c", script, stdin=subprocess.PIPE)
    log = start(PRONY, "log", "--pid", subject.pid, "cmd.*", stdout=subprocess.PIPE, text=True)
    header = log.stdout.readline()
    subject.communicate(b"\n")
    assert 0.28 <= column(parse(header + log.stdout.read()), "cmd.cpu_s")[-1] < 0.5
    assert log.wait() == 0


@pytest.mark.parametrize("command", ["log", "clone"])
@pytest.mark.parametrize(
    "argv, status, message",
    [
        (["--pid", 1, "--cgroup", "/"], 2, "not both"),
        (["--cgroup", ""], 2, "empty"),
        (["--cgroup", "no/such"], 1, "no cgroup no/such"),
        (["--pid", 2**22 + 1], 1, "no process"),
    ],
)
def test_mistakes_are_named(tmp_path, command, argv, status, message):
    assert message in prony(command, "-o", tmp_path / "out", *argv, status=status).stderr
    assert not (tmp_path / "out").exists()


def test_clone_takes_a_cgroups_rates(machine, tmp_path):
    path = tmp_path / "load.json"
    done = prony("clone", "-o", path, "--cgroup", "db", "--duration", "1s", env=machine)
    level = json.loads(path.read_text())["levels"][0]
    assert "cgroup db" in path.read_text(), done.stderr
    assert level["steps"][0]["user-cycles"] == pytest.approx(1.25 * 2.5e9, rel=0.1)
